#include "varlake/table/changes/changed_paths.h"

#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <optional>
#include <vector>

#include "varlake/expr/json_rows.h"
#include "varlake/util/limits.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/number_format.h"
#include "varlake/variant/text_scan.h"

namespace varlake {
namespace {

std::optional<Decimal> ExactNumber(VariantValue value) {
  if (IsInteger(value.type())) return Decimal{value.AsInt(), 0};
  if (IsDecimal(value.type())) return WithoutTrailingZeros(value.AsDecimal());
  return std::nullopt;
}

/// The width of a number and the form of a string depend on a file's layout.
bool SameScalar(VariantValue a, VariantValue b) {
  if (a.bytes() == b.bytes()) return true;
  if (const std::optional<Decimal> x = ExactNumber(a), y = ExactNumber(b); x && y) {
    return x->unscaled == y->unscaled && x->scale == y->scale;
  }
  return a.type() == VariantType::kString && b.type() == a.type() && a.AsBytes() == b.AsBytes();
}

bool SameScalar(const Cells& a, int64_t i, const Cells& b, int64_t j) {
  switch (a.type()) {
    case CellType::kBoolean:
      return a.Boolean(i) == b.Boolean(j);
    case CellType::kFloat:
    case CellType::kDouble:
      return std::bit_cast<uint64_t>(a.Real(i)) == std::bit_cast<uint64_t>(b.Real(j));
    case CellType::kText:
    case CellType::kBinary:
    case CellType::kUuid:
      return a.Bytes(i) == b.Bytes(j);
    case CellType::kWideDecimal:
    case CellType::kUnsupported:
      return a.array()->RangeEquals(i, i + 1, j, b.array());
    default:
      return a.Integer(i) == b.Integer(j);
  }
}

/// Walks two values side by side, and notes the paths at which they part.
class Comparer {
 public:
  explicit Comparer(BinaryColumnBuilder& paths) : paths_(paths) {}

  Status Compare(const Cells& a, int64_t i, const Cells& b, int64_t j) {
    if (a.IsNull(i) || b.IsNull(j)) return NoteUnless(a.IsNull(i) == b.IsNull(j));
    switch (a.type()) {
      case CellType::kStruct:
        return CompareStructs(a, i, b, j);
      case CellType::kList:
        return CompareLists(a, a.Entries(i), b, b.Entries(j));
      case CellType::kMap:
        return CompareMaps(a, a.Entries(i), b, b.Entries(j));
      case CellType::kVariant: {
        ARROW_ASSIGN_OR_RAISE(const Variant x, a.VariantAt(i));
        ARROW_ASSIGN_OR_RAISE(const Variant y, b.VariantAt(j));
        metadata_ = {x.metadata, y.metadata};
        same_keys_ = x.metadata.bytes() == y.metadata.bytes();
        return CompareVariants(x.value, y.value, 0);
      }
      default:
        return NoteUnless(SameScalar(a, i, b, j));
    }
  }

 private:
  struct Member {
    std::string_view name;
    VariantValue value;
  };

  Status NoteUnless(bool same) {
    if (!same) paths_.Append(path_.view());
    return Status::OK();
  }

  void AppendIndex(int64_t index) {
    path_.AppendByte('[');
    FormatInteger(path_, index);
    path_.AppendByte(']');
  }

  Status CompareStructs(const Cells& a, int64_t i, const Cells& b, int64_t j) {
    const size_t length = path_.size();
    for (size_t member = 0; member < a.children().size(); ++member) {
      if (length != 0) path_.AppendByte('.');
      path_.Append(a.children()[member].name());
      ARROW_RETURN_NOT_OK(Compare(a.children()[member], i, b.children()[member], j));
      path_.Truncate(length);
    }
    return Status::OK();
  }

  Status CompareLists(const Cells& a, Cells::Range x, const Cells& b, Cells::Range y) {
    if (x.end - x.begin != y.end - y.begin) return NoteUnless(false);
    const size_t length = path_.size();
    for (int64_t i = 0; i < x.end - x.begin; ++i) {
      AppendIndex(i);
      ARROW_RETURN_NOT_OK(Compare(a.children()[0], x.begin + i, b.children()[0], y.begin + i));
      path_.Truncate(length);
    }
    return Status::OK();
  }

  /// The keys of a map in a Hudi table are strings.
  Status CompareMaps(const Cells& a, Cells::Range x, const Cells& b, Cells::Range y) {
    using Entry = std::pair<std::string_view, int64_t>;
    const auto sorted = [](const Cells& map, Cells::Range range) {
      std::vector<Entry> entries;
      for (int64_t i = range.begin; i < range.end; ++i) {
        entries.emplace_back(map.children()[0].Bytes(i), i);
      }
      std::ranges::sort(entries);
      return entries;
    };
    return MergeByName(
        sorted(a, x), sorted(b, y), &Entry::first, [&](std::string_view key) { AppendKey(key); },
        [&](const Entry& i, const Entry& j) {
          return Compare(a.children()[1], i.second, b.children()[1], j.second);
        });
  }

  void AppendKey(std::string_view key) {
    path_.AppendByte('[');
    WriteJsonString(path_, key);
    path_.AppendByte(']');
  }

  /// Compares the items that both sorted lists have, and notes the others.
  template <typename Item, typename AppendStep, typename CompareItems>
  Status MergeByName(const std::vector<Item>& a, const std::vector<Item>& b,
                     std::string_view Item::* name, AppendStep append_step, CompareItems compare) {
    const size_t length = path_.size();
    for (size_t i = 0, j = 0; i < a.size() || j < b.size();) {
      const bool in_a = j == b.size() || (i < a.size() && a[i].*name <= b[j].*name);
      const bool in_b = i == a.size() || (j < b.size() && b[j].*name <= a[i].*name);
      append_step(in_a ? a[i].*name : b[j].*name);
      ARROW_RETURN_NOT_OK(in_a && in_b ? compare(a[i], b[j]) : NoteUnless(false));
      path_.Truncate(length);
      i += in_a ? 1 : 0;
      j += in_b ? 1 : 0;
    }
    return Status::OK();
  }

  /// An array's elements in order, or an object's fields by name.
  static Status ListMembers(const VariantMetadata& metadata, VariantValue value,
                            std::vector<Member>& members) {
    const VariantContainer container = value.AsContainer();
    const bool is_object = value.type() == VariantType::kObject;
    members.assign(container.size(), {});
    size_t bytes = 0;
    for (uint32_t i = 0; i < container.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(members[i].value, container.At(i));
      bytes += members[i].value.bytes().size();
      if (is_object)
        ARROW_RETURN_NOT_OK(metadata.Key(container.FieldId(i)).Value(&members[i].name));
    }
    if (bytes > container.payload_size()) return MalformedVariant("members overlap");
    if (is_object) std::ranges::sort(members, {}, &Member::name);
    return Status::OK();
  }

  Status CompareVariants(VariantValue a, VariantValue b, int depth) {
    if (!IsContainer(a.type()) || a.type() != b.type()) return NoteUnless(SameScalar(a, b));
    if (same_keys_ && a.bytes() == b.bytes()) return Status::OK();
    if (depth == kMaxDepth) return MalformedVariant("nested deeper than ", kMaxDepth, " levels");
    if (depth == std::ssize(members_)) members_.emplace_back();
    std::vector<Member>& x = members_[depth].first;
    std::vector<Member>& y = members_[depth].second;
    ARROW_RETURN_NOT_OK(ListMembers(metadata_.first, a, x));
    ARROW_RETURN_NOT_OK(ListMembers(metadata_.second, b, y));
    const auto compare = [&](const Member& i, const Member& j) {
      return CompareVariants(i.value, j.value, depth + 1);
    };
    if (a.type() == VariantType::kObject) {
      return MergeByName(
          x, y, &Member::name, [&](std::string_view name) { AppendField(name, depth); }, compare);
    }
    if (x.size() != y.size()) return NoteUnless(false);
    const size_t length = path_.size();
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      if (depth == 0) path_.AppendByte(':');
      AppendIndex(i);
      ARROW_RETURN_NOT_OK(compare(x[i], y[i]));
      path_.Truncate(length);
    }
    return Status::OK();
  }

  void AppendField(std::string_view name, int depth) {
    if (depth == 0) path_.AppendByte(':');
    if (!text_scan::IsIdentifier(name)) return AppendKey(name);
    if (depth != 0) path_.AppendByte('.');
    path_.Append(name);
  }

  BinaryColumnBuilder& paths_;
  ByteBuffer path_;
  /// Of the two Variants at hand.
  std::pair<VariantMetadata, VariantMetadata> metadata_;
  bool same_keys_ = false;
  /// Scratch space for each depth.
  std::deque<std::pair<std::vector<Member>, std::vector<Member>>> members_;
};

}  // namespace

Result<std::shared_ptr<arrow::ListArray>> ChangedPaths(
    const std::shared_ptr<arrow::StructArray>& before,
    const std::shared_ptr<arrow::StructArray>& after) {
  const arrow::Field row("row", before->type());
  ARROW_ASSIGN_OR_RAISE(const Cells a, Cells::Make(row, before));
  ARROW_ASSIGN_OR_RAISE(const Cells b, Cells::Make(row, after));
  BinaryColumnBuilder paths;
  Comparer comparer(paths);
  std::vector<int32_t> offsets = {0};
  for (int64_t i = 0; i < a.length(); ++i) {
    if (!a.IsNull(i) && !b.IsNull(i)) ARROW_RETURN_NOT_OK(comparer.Compare(a, i, b, i));
    offsets.push_back(static_cast<int32_t>(paths.length()));
  }
  ARROW_ASSIGN_OR_RAISE(const auto texts, paths.Finish(arrow::utf8()));
  return std::make_shared<arrow::ListArray>(arrow::list(arrow::utf8()), a.length(),
                                            arrow::Buffer::FromVector(std::move(offsets)), texts);
}

}  // namespace varlake

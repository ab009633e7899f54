#include "varlake/vortex/write/column.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

#include <unordered_set>

#include "varlake/util/binary_column.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex/write/text.h"
#include "varlake/vortex/write/writer.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

/// Offsets have 32 bits, and FSST can double the size of text.
constexpr size_t kMostPerColumn = INT32_MAX;

Status TooLarge() { return Status::CapacityError("a few rows of one column exceed 2 GiB"); }

const arrow::DataType& WithoutExtension(const arrow::DataType* type) {
  if (type->id() != arrow::Type::EXTENSION) return *type;
  return *static_cast<const arrow::ExtensionType*>(type)->storage_type();
}

/// The plain form of rows of a dictionary, whose values may be NULL too.
Result<std::shared_ptr<arrow::ArrayData>> Decoded(const arrow::ArrayData& array, int64_t first,
                                                  int64_t count) {
  auto indices = array.Slice(first, count);
  indices->type =
      static_cast<const arrow::DictionaryType&>(WithoutExtension(array.type.get())).index_type();
  indices->dictionary = nullptr;
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum values, arrow::compute::Take(array.dictionary, indices));
  return values.array();
}

Bitmap ValidRows(const arrow::ArrayData& array, int64_t first, int64_t count) {
  if (array.null_count == array.length) return {static_cast<size_t>(count), false};
  if (!array.MayHaveNulls()) return {static_cast<size_t>(count), true};
  return {array.buffers[0]->data(), first, count};
}

template <typename Stored>
void Widen(const arrow::ArrayData& array, int64_t first, const Bitmap& present, uint64_t* out) {
  const uint8_t* values = array.buffers[1]->data() + first * sizeof(Stored);
  const auto at = [=](size_t row) -> uint64_t {
    return Load<Stored>(values + row * sizeof(Stored));
  };
  if (!present.all()) return present.ForEachSet([&](size_t row) { *out++ = at(row); });
  for (size_t row = 0, rows = present.size(); row < rows; ++row) out[row] = at(row);
}

template <typename Tree>
int DepthOf(const Tree& tree) {
  int deepest = 0;
  for (const Tree& child : tree.children) deepest = std::max(deepest, DepthOf(child));
  return 1 + deepest;
}

Status CheckOthersCanRead(const Shape& shape) {
  // The Rust reader would give the first one's values for both.
  std::unordered_set<std::string_view> names;
  for (const std::string& name : shape.type.names) {
    if (names.insert(name).second) continue;
    return Status::Invalid("Vortex cannot hold two fields of one struct that are both named ",
                           Quoted(name));
  }
  // It parses 100 nested messages. A type takes two, and a level of shredding two types.
  constexpr int kDeepestTypedValue = 2 * kDeepestShredding + 2;
  if (shape.type.kind == Kind::kVariant && shape.children.size() > 2 &&
      DepthOf(shape.children[2].type) > kDeepestTypedValue) {
    return Status::Invalid("other Vortex readers cannot read ", Quoted(shape.name),
                           " shredded this deep; keep to ", kDeepestShredding, " levels");
  }
  // And 64 nested arrays, some of which a leaf's encodings need. Outer structs are not arrays.
  constexpr int kDeepestArray = 56;
  if (shape.type.kind != Kind::kStruct && shape.Has(Kind::kVariant) &&
      DepthOf(shape) > kDeepestArray) {
    return Status::Invalid("other Vortex readers cannot read a Variant that is shredded this deep ",
                           "within ", Quoted(shape.name),
                           "; give it a flatter layout or fewer pins");
  }
  return Status::OK();
}

}  // namespace

Result<Shape> Shape::Make(const arrow::Field& field) {
  Shape shape{.name = field.name()};
  ARROW_ASSIGN_OR_RAISE(shape.type, DTypeFromArrow(field));
  const arrow::DataType* type = &WithoutExtension(field.type().get());
  if (type->id() == arrow::Type::DICTIONARY) {
    type = static_cast<const arrow::DictionaryType*>(type)->value_type().get();
  }
  for (const auto& child : type->fields()) {
    ARROW_ASSIGN_OR_RAISE(shape.children.emplace_back(), Make(*child));
  }
  ARROW_RETURN_NOT_OK(CheckOthersCanRead(shape));
  return shape;
}

bool Shape::holds_numbers() const {
  return type.storage().kind == Kind::kPrimitive || type.kind == Kind::kBool;
}

bool Shape::holds_strings() const {
  const Kind kind = type.storage().kind;
  return kind == Kind::kUtf8 || kind == Kind::kBinary || kind == Kind::kDecimal ||
         (kind == Kind::kFixedSizeList && children.empty());
}

bool Shape::Has(Kind kind) const {
  return type.kind == kind ||
         std::ranges::any_of(children, [&](const Shape& child) { return child.Has(kind); });
}

Column::Column(const Shape& shape) : shape_(&shape) {
  children_.reserve(shape.children.size());
  for (const Shape& child : shape.children) children_.emplace_back(child);
}

Status Column::Append(const arrow::ArrayData& array, int64_t first, const Bitmap& parent) {
  const auto count = static_cast<int64_t>(parent.size());
  if (array.dictionary != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const auto values, Decoded(array, first, count));
    return Append(*values, 0, parent);
  }
  Bitmap present = ValidRows(array, array.offset + first, count);
  present &= parent;
  if (!shape_->type.nullable && present.count() != parent.count()) {
    return Status::Invalid(Quoted(shape_->name), " is required but holds NULL");
  }
  present_.Append(present);
  return AppendPresent(array, array.offset + first, present);
}

Status Column::AppendPresent(const arrow::ArrayData& array, int64_t first, const Bitmap& present) {
  const Kind kind = shape_->type.kind;
  if (kind == Kind::kStruct || kind == Kind::kVariant) {
    for (size_t i = 0; i < children_.size(); ++i) {
      ARROW_RETURN_NOT_OK(children_[i].Append(*array.child_data[i], first, present));
    }
    return Status::OK();
  }
  if (kind == Kind::kFixedSizeList) {
    const int32_t size = shape_->type.list_size;
    return children_[0].Append(*array.child_data[0], first * size, present.Repeated(size));
  }
  if (present.count() == 0) return Status::OK();
  if (!children_.empty()) {
    const arrow::Type::type id = WithoutExtension(array.type.get()).id();
    return id == arrow::Type::LARGE_LIST || id == arrow::Type::LARGE_LIST_VIEW
               ? AppendLists<int64_t>(array, first, present)
               : AppendLists<int32_t>(array, first, present);
  }
  if (shape_->holds_numbers()) {
    AppendNumbers(array, first, present);
  } else if (kind == Kind::kDecimal) {
    AppendDecimals(array, first, present);
  } else if (kind != Kind::kNull) {
    return AppendStrings(array, first, present);
  }
  return Status::OK();
}

void Column::AppendNumbers(const arrow::ArrayData& array, int64_t first, const Bitmap& present) {
  auto* out = reinterpret_cast<uint64_t*>(numbers_.Extend(present.count() * sizeof(uint64_t)));
  if (shape_->type.kind == Kind::kBool) {
    const uint8_t* bits = array.buffers[1]->data();
    return present.ForEachSet(
        [&](size_t row) { *out++ = arrow::bit_util::GetBit(bits, first + row) ? 1 : 0; });
  }
  const PType type = shape_->type.storage().ptype;
  const bool is_signed = IsInteger(type) && !IsUnsigned(type);
  switch (ByteWidth(type)) {
    case 1:
      return (is_signed ? Widen<int8_t> : Widen<uint8_t>)(array, first, present, out);
    case 2:
      return (is_signed ? Widen<int16_t> : Widen<uint16_t>)(array, first, present, out);
    case 4:
      return (is_signed ? Widen<int32_t> : Widen<uint32_t>)(array, first, present, out);
    default:
      return Widen<uint64_t>(array, first, present, out);
  }
}

void Column::AppendDecimals(const arrow::ArrayData& array, int64_t first, const Bitmap& present) {
  const size_t given = WithoutExtension(array.type.get()).byte_width();
  const char* values = array.buffers[1]->data_as<char>() + first * given;
  present.ForEachSet([&](size_t row) {
    std::array<char, 32> wide;
    wide.fill(static_cast<int8_t>(values[(row + 1) * given - 1]) < 0 ? '\xFF' : '\0');
    std::copy_n(values + row * given, given, wide.begin());
    strings_.Add({wide.data(), FixedWidth(shape_->type)});
  });
}

Status Column::AppendStrings(const arrow::ArrayData& array, int64_t first, const Bitmap& present) {
  const arrow::DataType& type = WithoutExtension(array.type.get());
  if (arrow::is_binary_like(type.id())) {
    const std::span offsets(array.buffers[1]->data_as<int32_t>() + first, present.size() + 1);
    if (strings_.memory() + (offsets.back() - offsets.front()) > kMostPerColumn) return TooLarge();
    const char* base = array.GetValues<char>(2, 0);
    if (present.all()) {
      strings_.AddAll(base, offsets);
    } else {
      present.ForEachSet(
          [&](size_t row) { strings_.Add({base + offsets[row], base + offsets[row + 1]}); });
    }
    return Status::OK();
  }
  const auto storage = array.Copy();
  storage->type = type.GetSharedPtr();
  ARROW_ASSIGN_OR_RAISE(const auto column, BinaryColumn::Make(arrow::MakeArray(storage)));
  present.ForEachSet([&](size_t row) {
    if (strings_.memory() <= kMostPerColumn) strings_.Add(column[first - array.offset + row]);
  });
  return strings_.memory() <= kMostPerColumn ? Status::OK() : TooLarge();
}

template <typename Offset>
Status Column::AppendLists(const arrow::ArrayData& array, int64_t first, const Bitmap& present) {
  const Offset* starts = array.buffers[1]->data_as<Offset>() + first;
  const Offset* sizes =
      array.buffers.size() > 2 ? array.buffers[2]->data_as<Offset>() + first : nullptr;
  // Elements are taken a stretch at a time, and nearly always there is only one.
  std::vector<std::pair<int64_t, int64_t>> stretches;
  size_t total = offsets_.back();
  present.ForEachSet([&](size_t row) {
    const int64_t size = sizes != nullptr ? sizes[row] : starts[row + 1] - starts[row];
    offsets_.push_back(total += size);
    if (size == 0) return;
    if (stretches.empty() || stretches.back().second != starts[row])
      stretches.emplace_back(starts[row], starts[row]);
    stretches.back().second += size;
  });
  if (total > kMostPerColumn) return TooLarge();
  for (const auto& [start, end] : stretches) {
    ARROW_RETURN_NOT_OK(
        children_[0].Append(*array.child_data[0], start, Bitmap(end - start, true)));
  }
  return Status::OK();
}

Leaf Column::Slice(size_t first, size_t count) const {
  Leaf leaf{*shape_, present_.Slice(first, count), {}, strings_.view()};
  const size_t before = present_.all() ? first : present_.CountBefore(first);
  if (shape_->holds_numbers())
    leaf.numbers = numbers_.As<uint64_t>().subspan(before, leaf.present.count());
  if (shape_->holds_strings()) leaf.strings = leaf.strings.Slice(before, leaf.present.count());
  return leaf;
}

Column Column::Select(const Bitmap& kept) const {
  Column selected(*shape_);
  selected.present_ = present_.Select(kept);
  const Bitmap kept_values = kept.Select(present_);
  kept_values.ForEachSet([&](size_t i) {
    if (shape_->holds_numbers()) selected.numbers_.AppendValue(numbers_.As<uint64_t>()[i]);
    if (shape_->holds_strings()) selected.strings_.Add(strings_.view()[i]);
  });

  const Kind kind = shape_->type.kind;
  Bitmap below;
  if (kind == Kind::kList || kind == Kind::kMap) {
    for (size_t i = 0; i < kept_values.size(); ++i) {
      const uint32_t size = offsets_[i + 1] - offsets_[i];
      for (uint32_t element = 0; element < size; ++element) below.Append(kept_values[i]);
      if (kept_values[i]) selected.offsets_.push_back(selected.offsets_.back() + size);
    }
  } else {
    below = kind == Kind::kFixedSizeList && !children_.empty()
                ? kept.Repeated(shape_->type.list_size)
                : kept;
  }
  for (size_t i = 0; i < children_.size(); ++i) selected.children_[i] = children_[i].Select(below);
  return selected;
}

size_t Column::memory() const {
  size_t bytes = present_.size() / 8 + numbers_.size() + strings_.memory() +
                 offsets_.size() * sizeof(uint32_t);
  for (const Column& child : children_) bytes += child.memory();
  return bytes;
}

}  // namespace varlake::vortex

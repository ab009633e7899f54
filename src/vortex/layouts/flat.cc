#include <arrow/array.h>
#include <arrow/buffer.h>

#include "varlake/vortex/arrays/variant_group.h"
#include "varlake/vortex/format.h"
#include "varlake/vortex/layouts/layout.h"
#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {
namespace {

/// Of a smaller segment, fetching parts would cost more than it saves.
constexpr int64_t kSmallestPartlyRead = 8 << 10;

/// As far as `members` lead through plain structs.
struct Descent {
  static Result<Descent> From(ArrayNode root, std::span<const size_t> members) {
    Descent descent{std::move(root), members};
    while (!descent.members_left.empty() && descent.node.id() == "vortex.struct") {
      ARROW_ASSIGN_OR_RAISE(auto field, StructField::Of(descent.node, descent.members_left[0]));
      if (field.validity) descent.validities.push_back(*field.validity);
      descent.node = std::move(field.values);
      descent.members_left = descent.members_left.subspan(1);
    }
    return descent;
  }

  Made Decode(const Target& target) const {
    if (target.typed_path == nullptr) {
      return members_left.empty() ? vortex::Decode(node, target.request) : DecodeThroughWhole();
    }
    if (!members_left.empty()) return nullptr;
    ARROW_ASSIGN_OR_RAISE(const auto typed, TypedPath::Follow(node, *target.typed_path));
    if (!typed) return nullptr;
    return typed->Decode(target.request.name, *target.typed_path, node.length());
  }

  /// Out of a struct in another encoding.
  Made DecodeThroughWhole() const {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, vortex::Decode(node));
    for (const size_t member : members_left) {
      const auto field_of = [member](const LazyArray::ArrayPtr& rows) {
        return static_cast<const arrow::StructArray&>(*rows).GetFlattenedField(member);
      };
      ARROW_ASSIGN_OR_RAISE(values, values->Map(values->type()->field(member)->type(), field_of));
    }
    return values;
  }

  ArrayNode node;
  std::span<const size_t> members_left;
  std::vector<ArrayNode> validities;
};

class FlatLayout final : public Layout {
 public:
  FlatLayout(const StoredLayout& stored, int64_t rows, ByteRange place,
             std::string_view inline_tree)
      : Layout(stored.dtype, rows),
        source_(*stored.source),
        place_(place),
        inline_tree_(inline_tree) {}

  Made Read(const Target& target, RowRange rows, std::vector<Pin>& pins) const override {
    const auto shared = source_.arrays.Find(this, target.Fingerprint(), place_.length);
    pins.push_back({shared, rows.end() < num_rows_});
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr* values,
                          shared->values.Get([&] { return ReadAll(target); }));
    if (*values == nullptr || rows.length == num_rows_) return *values;
    return (*values)->Slice(rows.offset, rows.length);
  }

  ValueRange RangeOf(const Target& target, RowRange /*rows*/) const override {
    const std::string key = target.Fingerprint();
    auto& [tree, mutex, ranges] = notes();
    const std::scoped_lock lock(mutex);
    if (const auto known = ranges.find(key); known != ranges.end()) return known->second;
    // Statistics that cannot be decoded prove nothing.
    return ranges[key] = NotedRange(target).ValueOr(ValueRange{});
  }

  void VisitChunks(const Target& target, RowRange /*rows*/, int64_t first_row,
                   const std::function<void(const Chunk&)>& visit) const override {
    // Which share of the segment a part takes is not known without reading it.
    const double share = IsAll(target) ? 1 : 0.125;
    visit({.rows = {first_row, num_rows_},
           .bytes_per_row = share * static_cast<double>(place_.length) /
                            static_cast<double>(std::max<int64_t>(num_rows_, 1)),
           .type = &TypeOf(target)});
  }

 private:
  /// What is known of a segment that is not read whole.
  struct Notes {
    Lazy<std::shared_ptr<const ArrayTree>> tree;
    std::mutex ranges_mutex;
    std::map<std::string, ValueRange> ranges;
  };

  /// Made at first use, since a file may have many thousand segments.
  Notes& notes() const {
    std::call_once(has_notes_, [this] { notes_ = std::make_unique<Notes>(); });
    return *notes_;
  }

  static bool IsAll(const Target& target) {
    return target.members.empty() && target.typed_path == nullptr &&
           target.request.wanted->is_all();
  }

  Result<Segment> OpenSegment(bool is_whole) const {
    if (is_whole || place_.length < kSmallestPartlyRead) {
      ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, source_.Read(place_));
      ARROW_ASSIGN_OR_RAISE(auto tree, ArrayTree::OfSegment(std::string_view(*bytes)));
      return Segment(source_, place_, std::move(tree), std::move(bytes));
    }
    ARROW_ASSIGN_OR_RAISE(const auto* tree, notes().tree.Get([&] {
      return inline_tree_.empty() ? ArrayTree::Fetch(source_, place_)
                                  : ArrayTree::Parse(inline_tree_, place_.length);
    }));
    return Segment(source_, place_, *tree, nullptr);
  }

  Result<Descent> Descend(Segment& segment, const Target& target) const {
    ARROW_ASSIGN_OR_RAISE(auto root, ArrayNode::Make(segment, segment.root(), dtype_, num_rows_));
    return Descent::From(std::move(root), target.members);
  }

  Made ReadAll(const Target& target) const {
    ARROW_ASSIGN_OR_RAISE(Segment segment, OpenSegment(IsAll(target)));
    ARROW_ASSIGN_OR_RAISE(const Descent descent, Descend(segment, target));
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, descent.Decode(target));
    if (values == nullptr) return values;
    for (const ArrayNode& node : descent.validities) {
      ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, Decode(node));
      ARROW_ASSIGN_OR_RAISE(values, lazy::Masked(values, std::move(validity)));
    }
    return values;
  }

  Result<ValueRange> NotedRange(const Target& target) const {
    if (target.typed_path == nullptr && !IsLeaf(TypeOf(target))) return ValueRange{};
    ARROW_ASSIGN_OR_RAISE(Segment segment, OpenSegment(false));
    ARROW_ASSIGN_OR_RAISE(const Descent descent, Descend(segment, target));
    if (!descent.members_left.empty()) return ValueRange{};
    ValueRange range;
    if (target.typed_path == nullptr) {
      range = descent.node.Range();
    } else {
      ARROW_ASSIGN_OR_RAISE(const auto typed, TypedPath::Follow(descent.node, *target.typed_path));
      if (typed) range = typed->Range();
    }
    range.none_null &= descent.validities.empty();
    return range;
  }

  const Source& source_;
  ByteRange place_;
  /// A copy of the segment's FlatBuffer, if the writer put one in the footer.
  std::string_view inline_tree_;
  mutable std::once_flag has_notes_;
  mutable std::unique_ptr<Notes> notes_;
};

}  // namespace

Result<LayoutPtr> OpenFlat(const StoredLayout& stored, int64_t rows) {
  ARROW_RETURN_NOT_OK(stored.ExpectChildren(0));
  const auto* segments = stored.layout->segments();
  if (SizeOf(segments) != 1 || segments->Get(0) >= stored.source->segments.size()) {
    return Status::Invalid("a flat layout does not name one of the file's segments");
  }
  ARROW_ASSIGN_OR_RAISE(const auto metadata, ProtoMessage::Parse(stored.metadata()));
  return std::make_unique<FlatLayout>(stored, rows, stored.source->segments[segments->Get(0)],
                                      metadata.Bytes(1));
}

}  // namespace varlake::vortex

#include "varlake/shredding/shred.h"

#include <arrow/array.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>

#include "varlake/shredding/address_memo.h"
#include "varlake/shredding/shred_column.h"
#include "varlake/shredding/split_numbers.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/string_interner.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/member_reader.h"
#include "varlake/variant/value_writer.h"

namespace varlake {
namespace {

/// An array's element takes a slot in every column beneath it, so that a few megabytes of empty
/// objects could take gigabytes. These are the slots that a batch may have, and more for each row.
constexpr int64_t kSlotsOfBatch = 50'000'000;
constexpr int64_t kSlotsOfRow = 10'000;

/// Fetches the values that follow this one. The traversal jumps about, which the processor's own
/// guesses cannot keep up with.
void Prefetch(std::string_view value) {
  constexpr uintptr_t kAhead = 4096;
  constexpr size_t kCacheLine = 64;
  const uintptr_t start = reinterpret_cast<uintptr_t>(value.data()) + kAhead;
  for (size_t i = 0; i < std::min(value.size(), kAhead); i += kCacheLine) {
    __builtin_prefetch(std::bit_cast<const char*>(start + i));
  }
}

/// Turns field ids into the numbers of a layout's field names, once per distinct metadata.
class NameTables {
 public:
  /// 0 stands for every name that the layout lacks.
  uint32_t Number(std::string_view name) { return layout_names_.Intern(name) + 1; }

  Result<int32_t> TableFor(std::string_view metadata_bytes) {
    if (const auto known = metadata_.Find(metadata_bytes)) return static_cast<int32_t>(*known);
    ARROW_ASSIGN_OR_RAISE(const auto metadata, VariantMetadata::Make(metadata_bytes));
    numbers_.resize(ends_.back());
    for (uint32_t id = 0; id < metadata.size(); ++id) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(id));
      const std::optional<uint32_t> index = layout_names_.Find(name);
      numbers_.push_back(index ? *index + 1 : 0);
    }
    ends_.push_back(numbers_.size());
    return static_cast<int32_t>(metadata_.Intern(metadata_bytes));
  }

  std::span<const uint32_t> operator[](int32_t table) const {
    return {numbers_.data() + ends_[table], ends_[table + 1] - ends_[table]};
  }

  /// Voids the tables given out, if they have come to take much memory.
  void Trim() {
    if (metadata_.total_bytes() < (size_t{4} << 20)) return;
    metadata_.Clear();
    ends_.resize(1);
  }

 private:
  StringInterner layout_names_;
  StringInterner metadata_;
  std::vector<uint32_t> numbers_;
  std::vector<size_t> ends_ = {0};
};

/// One value and typed_value pair. Its parent hands it items, and then has it fill its group.
class Node {
 public:
  Node(const arrow::Field& layout, const arrow::StructType& storage, NameTables& names) {
    if (IsVariant(layout)) return;
    group_.typed_type = storage.fields().back()->type();
    const arrow::DataType& type = *group_.typed_type;
    if (type.id() == arrow::Type::STRING) text_type_ = VariantType::kString;
    if (type.id() == arrow::Type::BINARY) text_type_ = VariantType::kBinary;
    const arrow::FieldVector& members = layout.type()->fields();
    children_.reserve(members.size());
    for (size_t i = 0; i < members.size(); ++i) {
      const auto& child_storage = type.fields()[i]->type();
      children_.emplace_back(*members[i], static_cast<const arrow::StructType&>(*child_storage),
                             names);
      group_.children.push_back(&children_.back().group_);
      if (type.id() != arrow::Type::STRUCT) continue;
      const uint32_t number = names.Number(members[i]->name());
      if (number >= child_by_name_.size()) child_by_name_.resize(number + 1);
      child_by_name_[number] = &children_.back();
    }
  }

  const SplitGroup& group() const { return group_; }

  void Clear() {
    items_.clear();
    last_slot_ = -1;
    group_.residual_slots.clear();
    group_.residuals.clear();
    group_.typed_slots.clear();
    group_.texts.clear();
    group_.numbers.Clear();
    group_.list_ends.clear();
  }

  /// Slots must ascend.
  [[gnu::always_inline]] void Take(const ShredItem& item) {
    if (item.value.type() == text_type_) {
      group_.typed_slots.push_back(item.slot);
      group_.texts.push_back(item.value.AsBytes());
    } else {
      items_.push_back(item);
    }
  }

  Status Split(int64_t length, const NameTables& names, int64_t& slots_left) {
    slots_left -= length;
    if (slots_left < 0) {
      return Status::CapacityError("an array is too long to be shredded into so many columns; ",
                                   "name fewer with --shredding, or turn it off");
    }
    group_.length = length;
    if (group_.typed_type == nullptr || text_type_) {
      for (const ShredItem& item : items_) item.AddAsResidual(group_);
      return Status::OK();
    }
    for (Node& child : children_) child.Clear();
    if (group_.typed_type->id() == arrow::Type::STRUCT) {
      ARROW_RETURN_NOT_OK(SplitObjects(names));
    } else if (group_.typed_type->id() == arrow::Type::LIST) {
      ARROW_ASSIGN_OR_RAISE(length, SplitArrays());
    } else {
      return SplitNumbers(items_, group_);
    }
    for (Node& child : children_) ARROW_RETURN_NOT_OK(child.Split(length, names, slots_left));
    return Status::OK();
  }

 private:
  /// An object of the fields that the layout lacks.
  struct Remainder {
    size_t residual;
    size_t end;  ///< In `remainder_bytes_`.
  };

  Status SplitObjects(const NameTables& names) {
    remainders_.clear();
    remainder_bytes_.Clear();
    for (const ShredItem& item : items_) {
      if (item.value.type() != VariantType::kObject) {
        item.AddAsResidual(group_);
        continue;
      }
      group_.typed_slots.push_back(item.slot);
      ARROW_RETURN_NOT_OK(SplitObject(item, names[item.names]));
    }
    // Only now have their bytes stopped moving.
    for (size_t start = 0; const auto [residual, end] : remainders_) {
      group_.residuals[residual] = remainder_bytes_.view().substr(start, end - start);
      start = end;
    }
    return Status::OK();
  }

  Status SplitObject(const ShredItem item, std::span<const uint32_t> name_numbers) {
    MemberReader object(item.value);
    const size_t remainder_start = remainder_bytes_.size();
    const std::span<Node* const> children = child_by_name_;
    leftovers_.clear();
    for (uint32_t i = 0; i < object.size(); ++i) {
      VariantValue value;
      if (!object.Read(i, &value)) return object.WhyMalformed(i);
      const uint32_t id = object.FieldId(i);
      if (id >= name_numbers.size()) {
        return MalformedVariant("field id ", id, " is not in the metadata");
      }
      const uint32_t number = name_numbers[id];
      Node* child = number < children.size() ? children[number] : nullptr;
      if (child == nullptr) {
        leftovers_.push_back(
            {id, static_cast<uint32_t>(remainder_bytes_.size() - remainder_start)});
        remainder_bytes_.Append(value.bytes());
        continue;
      }
      if (std::exchange(child->last_slot_, item.slot) == item.slot) {
        return MalformedVariant("an object has one key twice");
      }
      child->Take({.value = value, .slot = item.slot, .names = item.names});
    }
    if (leftovers_.empty()) return Status::OK();
    FinishObject(remainder_bytes_, remainder_start, leftovers_);
    remainders_.push_back({group_.residuals.size(), remainder_bytes_.size()});
    group_.residual_slots.push_back(item.slot);
    group_.residuals.emplace_back();
    return Status::OK();
  }

  /// Gives the count of their elements.
  Result<int32_t> SplitArrays() {
    Node& elements = children_.front();
    int32_t count = 0;
    for (const ShredItem& item : items_) {
      if (item.value.type() != VariantType::kArray) {
        item.AddAsResidual(group_);
        continue;
      }
      MemberReader array(item.value);
      if (int64_t{count} + array.size() > std::numeric_limits<int32_t>::max()) {
        return Status::CapacityError("too many array elements; shred fewer rows at once");
      }
      elements.ReserveForLongArray(array.size());
      for (uint32_t i = 0; i < array.size(); ++i) {
        VariantValue value;
        if (!array.Read(i, &value)) return array.WhyMalformed(i);
        elements.Take({.value = value, .slot = count++, .names = item.names});
      }
      group_.typed_slots.push_back(item.slot);
      group_.list_ends.push_back(count);
    }
    return count;
  }

  /// Doubling would hold its items one and a half times over.
  void ReserveForLongArray(size_t size) {
    const auto reserve = [size](auto& list) {
      if (size > list.capacity()) list.reserve(list.size() + size);
    };
    if (text_type_) {
      reserve(group_.texts);
    } else {
      reserve(items_);
    }
  }

  /// Values of this type, which most are, go straight into the group.
  std::optional<VariantType> text_type_;
  int32_t last_slot_ = -1;
  std::vector<ShredItem> items_;
  SplitGroup group_;
  /// It has its full capacity from the start, since much points into it.
  std::vector<Node> children_;
  std::vector<Node*> child_by_name_;
  std::vector<Remainder> remainders_;
  ByteBuffer remainder_bytes_;
  std::vector<ContainerMember> leftovers_;
};

}  // namespace

class Shredder::Impl {
 public:
  explicit Impl(Layout layout)
      : layout_(std::move(layout)),
        storage_(StorageType(layout_, arrow::binary())),
        root_(*layout_, static_cast<const arrow::StructType&>(*storage_), names_) {}

  Result<std::shared_ptr<arrow::StructArray>> Shred(const arrow::StructArray& variants) {
    if (IsVariant(*layout_)) return std::make_shared<arrow::StructArray>(variants.data());
    if (variants.length() > std::numeric_limits<int32_t>::max()) {
      return Status::CapacityError("too many rows; shred fewer at once");
    }
    std::vector<int32_t> rows(variants.length());
    std::iota(rows.begin(), rows.end(), 0);
    ARROW_ASSIGN_OR_RAISE(const SplitGroup* root, Split(variants, rows));
    ARROW_ASSIGN_OR_RAISE(auto children, ColumnsOf(*root));

    const auto& metadata = variants.field(0)->data();
    children.insert(children.begin(), metadata);
    if (!storage_->field(0)->type()->Equals(metadata->type)) {
      storage_ = StorageType(layout_, metadata->type);
    }
    std::shared_ptr<arrow::Buffer> validity;
    if (variants.null_count() != 0) {
      ARROW_ASSIGN_OR_RAISE(validity, arrow::internal::CopyBitmap(
                                          arrow::default_memory_pool(), variants.null_bitmap_data(),
                                          variants.offset(), variants.length()));
    }
    return std::make_shared<arrow::StructArray>(arrow::ArrayData::Make(
        storage_, variants.length(), {validity}, std::move(children), variants.null_count()));
  }

  Result<const SplitGroup*> Split(const arrow::StructArray& variants,
                                  std::span<const int32_t> rows) {
    ARROW_RETURN_NOT_OK(CollectRows(variants, rows));
    int64_t slots_left = kSlotsOfBatch + kSlotsOfRow * std::ssize(rows);
    ARROW_RETURN_NOT_OK(root_.Split(std::ssize(rows), names_, slots_left));
    return &root_.group();
  }

 private:
  Status CollectRows(const arrow::StructArray& variants, std::span<const int32_t> rows) {
    ARROW_ASSIGN_OR_RAISE(const auto metadata, BinaryColumn::Make(variants.field(0)));
    ARROW_ASSIGN_OR_RAISE(const auto values, BinaryColumn::Make(variants.field(1)));
    names_.Trim();
    root_.Clear();
    AddressMemo<int32_t> tables;
    for (int32_t slot = 0; slot < std::ssize(rows); ++slot) {
      const int32_t row = rows[slot];
      if (variants.IsNull(row)) continue;
      const std::string_view bytes = values[row];
      Prefetch(bytes);
      const int32_t* names = tables.Find(metadata[row]);
      if (names == nullptr) {
        ARROW_ASSIGN_OR_RAISE(const int32_t table, names_.TableFor(metadata[row]));
        names = &tables.Put(metadata[row], table);
      }
      VariantValue value;
      if (!VariantValue::TryMake(bytes, &value)) return VariantValue::WhyMalformed(bytes);
      root_.Take({.value = value, .slot = slot, .names = *names});
    }
    return Status::OK();
  }

  Layout layout_;
  std::shared_ptr<arrow::DataType> storage_;
  NameTables names_;
  Node root_;
};

Shredder::Shredder(Layout layout) : impl_(std::make_unique<Impl>(std::move(layout))) {}
Shredder::~Shredder() = default;

Result<std::shared_ptr<arrow::StructArray>> Shredder::Shred(const arrow::StructArray& variants) {
  return impl_->Shred(variants);
}

Result<const SplitGroup*> Shredder::Split(const arrow::StructArray& variants,
                                          std::span<const int32_t> rows) {
  return impl_->Split(variants, rows);
}

}  // namespace varlake

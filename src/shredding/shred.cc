#include "varlake/shredding/shred.h"

#include <arrow/array.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "varlake/shredding/address_memo.h"
#include "varlake/shredding/shred_column.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/string_interner.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/member_reader.h"
#include "varlake/variant/value_writer.h"

namespace varlake {
namespace {

using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;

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

/// One value and typed_value pair. Its parent hands it items, and then asks for the columns.
class Node {
 public:
  Node(const arrow::Field& layout, const arrow::StructType& storage, NameTables& names) {
    if (IsVariant(layout)) return;
    typed_type_ = storage.fields().back()->type();
    const arrow::FieldVector& members = layout.type()->fields();
    children_.reserve(members.size());
    for (size_t i = 0; i < members.size(); ++i) {
      const auto& child_storage = typed_type_->fields()[i]->type();
      children_.emplace_back(*members[i], static_cast<const arrow::StructType&>(*child_storage),
                             names);
      if (typed_type_->id() != arrow::Type::STRUCT) continue;
      const uint32_t number = names.Number(members[i]->name());
      if (number >= child_by_name_.size()) child_by_name_.resize(number + 1);
      child_by_name_[number] = &children_.back();
    }
  }

  std::vector<ShredItem>& items() { return items_; }

  /// `value`, then `typed_value` if there is one.
  Result<arrow::ArrayDataVector> Shred(int64_t length, const NameTables& names,
                                       int64_t& slots_left) {
    slots_left -= length;
    if (slots_left < 0) {
      return Status::CapacityError("an array is too long to be shredded into so many columns; ",
                                   "name fewer with --shredding, or turn it off");
    }
    residual_.Reset(length);
    ArrayDataPtr typed;
    if (typed_type_ == nullptr) {
      for (const ShredItem& item : items_) KeepWhole(item);
    } else if (typed_type_->id() == arrow::Type::STRUCT) {
      ARROW_ASSIGN_OR_RAISE(typed, ShredObjects(length, names, slots_left));
    } else if (typed_type_->id() == arrow::Type::LIST) {
      ARROW_ASSIGN_OR_RAISE(typed, ShredArrays(length, names, slots_left));
    } else {
      ARROW_ASSIGN_OR_RAISE(typed, ShredScalars(typed_type_, items_, length, residual_));
    }
    arrow::ArrayDataVector columns;
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), residual_.Finish(arrow::binary()));
    if (typed != nullptr) columns.push_back(std::move(typed));
    return columns;
  }

 private:
  void KeepWhole(const ShredItem& item) { residual_.Open(item.slot).Append(item.value.bytes()); }

  Result<ArrayDataPtr> ShredObjects(int64_t length, const NameTables& names, int64_t& slots_left) {
    validity_.Reset(length);
    for (Node& child : children_) {
      child.items_.clear();
      child.last_slot_ = -1;
    }
    for (const ShredItem& item : items_) {
      if (item.value.type() != VariantType::kObject) {
        KeepWhole(item);
        continue;
      }
      validity_.Set(item.slot);
      ARROW_RETURN_NOT_OK(SplitObject(item, names[item.names]));
    }
    return WithChildren(validity_.Finish(typed_type_, {}), length, names, slots_left);
  }

  Status SplitObject(const ShredItem item, std::span<const uint32_t> name_numbers) {
    MemberReader object(item.value);
    const size_t residual_start = residual_.bytes().size();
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
        ByteBuffer& out = leftovers_.empty() ? residual_.Open(item.slot) : residual_.bytes();
        leftovers_.push_back({id, static_cast<uint32_t>(out.size() - residual_start)});
        out.Append(value.bytes());
        continue;
      }
      if (std::exchange(child->last_slot_, item.slot) == item.slot) {
        return MalformedVariant("an object has one key twice");
      }
      child->items_.push_back({.value = value, .slot = item.slot, .names = item.names});
    }
    if (!leftovers_.empty()) FinishObject(residual_.bytes(), residual_start, leftovers_);
    return Status::OK();
  }

  Result<ArrayDataPtr> ShredArrays(int64_t length, const NameTables& names, int64_t& slots_left) {
    validity_.Reset(length);
    SparseOffsets offsets;
    offsets.Reset(length);
    std::vector<ShredItem>& elements = children_[0].items_;
    elements.clear();
    for (const ShredItem& item : items_) {
      if (item.value.type() != VariantType::kArray) {
        KeepWhole(item);
        continue;
      }
      validity_.Set(item.slot);
      offsets.Start(item.slot, elements.size());
      MemberReader array(item.value);
      if (elements.size() + array.size() > std::numeric_limits<int32_t>::max()) {
        return Status::CapacityError("too many array elements; shred fewer rows at once");
      }
      // Doubling would hold a long array's items one and a half times over.
      if (array.size() > elements.capacity()) elements.reserve(elements.size() + array.size());
      for (uint32_t i = 0; i < array.size(); ++i) {
        VariantValue value;
        if (!array.Read(i, &value)) return array.WhyMalformed(i);
        elements.push_back(
            {.value = value, .slot = static_cast<int32_t>(elements.size()), .names = item.names});
      }
    }
    return WithChildren(validity_.Finish(typed_type_, {offsets.Finish(elements.size())}),
                        std::ssize(elements), names, slots_left);
  }

  Result<ArrayDataPtr> WithChildren(ArrayDataPtr typed, int64_t child_length,
                                    const NameTables& names, int64_t& slots_left) {
    for (size_t i = 0; i < children_.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(auto columns, children_[i].Shred(child_length, names, slots_left));
      typed->child_data.push_back(arrow::ArrayData::Make(
          typed_type_->fields()[i]->type(), child_length, {nullptr}, std::move(columns), 0));
    }
    return typed;
  }

  std::shared_ptr<arrow::DataType> typed_type_;
  std::vector<Node> children_;
  /// They point into `children_`, which has its full capacity from the start.
  std::vector<Node*> child_by_name_;
  std::vector<ShredItem> items_;
  int32_t last_slot_ = -1;
  SparseValidity validity_;
  SparseBinary residual_;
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
    ARROW_RETURN_NOT_OK(CollectRows(variants));
    int64_t slots_left = kSlotsOfBatch + kSlotsOfRow * variants.length();
    ARROW_ASSIGN_OR_RAISE(auto children, root_.Shred(variants.length(), names_, slots_left));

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

 private:
  Status CollectRows(const arrow::StructArray& variants) {
    if (variants.length() > std::numeric_limits<int32_t>::max()) {
      return Status::CapacityError("too many rows; shred fewer at once");
    }
    ARROW_ASSIGN_OR_RAISE(const auto metadata, BinaryColumn::Make(variants.field(0)));
    ARROW_ASSIGN_OR_RAISE(const auto values, BinaryColumn::Make(variants.field(1)));
    names_.Trim();
    root_.items().clear();
    AddressMemo<int32_t> tables;
    for (int32_t row = 0; row < variants.length(); ++row) {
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
      root_.items().push_back({.value = value, .slot = row, .names = *names});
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

}  // namespace varlake

#include "varlake/variant/cast.h"

#include <arrow/array.h>
#include <arrow/buffer_builder.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "varlake/util/binary_column.h"
#include "varlake/util/string_interner.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/builder.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/member_reader.h"
#include "varlake/variant/path.h"
#include "varlake/variant/scalar_cast.h"
#include "varlake/variant/utf8.h"

// A target type becomes a tree of columns, one for each of its nodes.

namespace varlake {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using FieldPtr = std::shared_ptr<arrow::Field>;

struct Target {
  FieldPtr field;
  CastMode mode;
  KeyOrder key_order;

  Target Child(FieldPtr child) const { return {std::move(child), mode, key_order}; }
};

/// Where in a value an error arose. It rides on the Status while the containers add their steps.
class MemberDetail : public arrow::StatusDetail {
 public:
  const char* type_id() const override { return "varlake::member"; }
  std::string ToString() const override { return PathToString(path); }

  VariantPath path;
  std::string cause;
};

[[gnu::cold]] Status InMember(const Status& status, PathStep step) {
  const auto* inner = dynamic_cast<const MemberDetail*>(status.detail().get());
  auto detail = inner ? std::make_shared<MemberDetail>(*inner) : std::make_shared<MemberDetail>();
  if (!inner) detail->cause = status.message();
  detail->path.insert(detail->path.begin(), std::move(step));
  return {status.code(), detail->ToString() + ": " + detail->cause, detail};
}

/// What all columns share: the validity of their rows, and what to do with a misfit.
class Column : public VariantCaster {
 public:
  explicit Column(Target target) : target_(std::move(target)) {}

 protected:
  bool lossless() const { return target_.mode == CastMode::kLossless; }
  const std::shared_ptr<arrow::DataType>& type() const { return target_.field->type(); }

  Status EndRow(bool valid) { return validity_.Append(valid); }

  /// For a value that gave no result. `would_lose` if it converts, but not exactly.
  [[gnu::noinline]] Status Refuse(const VariantMetadata& metadata, VariantValue value,
                                  bool would_lose = false) {
    if (value.type() == VariantType::kNull || target_.mode == CastMode::kTry) return AppendNull();
    ByteBuffer json;
    ARROW_RETURN_NOT_OK(WriteJson(json, metadata, value));
    return Status::Invalid("[INVALID_VARIANT_CAST] the value ", Quoted(json.view()),
                           " cannot be cast to ", TypeToString(*target_.field),
                           would_lose ? " without loss" : "",
                           lossless() ? "; declare a type that holds it, such as variant"
                                      : "; try_variant_get gives NULL instead");
  }

  /// `buffers` are those after the validity bitmap.
  Result<ArrayPtr> Assemble(std::shared_ptr<arrow::DataType> array_type,
                            arrow::BufferVector buffers, arrow::ArrayDataVector children = {}) {
    const int64_t rows = validity_.length();
    const int64_t nulls = validity_.false_count();
    ARROW_ASSIGN_OR_RAISE(auto bitmap, validity_.Finish());
    buffers.insert(buffers.begin(), nulls == 0 ? nullptr : std::move(bitmap));
    return arrow::MakeArray(arrow::ArrayData::Make(std::move(array_type), rows, std::move(buffers),
                                                   std::move(children), nulls));
  }

 private:
  Target target_;
  arrow::TypedBufferBuilder<bool> validity_;
};

using ColumnPtr = std::unique_ptr<VariantCaster>;

/// `Cast` gives a Conversion<T> for a value.
template <typename T, typename Cast>
class FixedWidthColumn final : public Column {
 public:
  FixedWidthColumn(Target target, Cast cast) : Column(std::move(target)), cast_(cast) {}

  Status Append(const VariantMetadata& metadata, VariantValue value) override {
    const Conversion<T> result = cast_(value);
    if (!result || (!result->exact && lossless())) {
      return Refuse(metadata, value, result.has_value());
    }
    return AppendRow(result->value, true);
  }

  Status AppendNull() override { return AppendRow(T{}, false); }

  Result<ArrayPtr> Finish() override {
    ARROW_ASSIGN_OR_RAISE(auto values, values_.Finish());
    return Assemble(type(), {std::move(values)});
  }

 private:
  static constexpr bool kIsBits = std::is_same_v<T, bool>;

  Status AppendRow(T value, bool valid) {
    if constexpr (kIsBits) {
      ARROW_RETURN_NOT_OK(values_.Append(value));
    } else {
      ARROW_RETURN_NOT_OK(values_.Append(&value, sizeof(T)));
    }
    return EndRow(valid);
  }

  Cast cast_;
  std::conditional_t<kIsBits, arrow::TypedBufferBuilder<bool>, arrow::BufferBuilder> values_;
};

template <typename T, typename Cast>
ColumnPtr MakeFixedWidth(const Target& target, Cast cast) {
  return std::make_unique<FixedWidthColumn<T, Cast>>(target, cast);
}

template <typename Integer>
ColumnPtr MakeInteger(const Target& target) {
  return MakeFixedWidth<Integer>(target, [](VariantValue value) -> Conversion<Integer> {
    const Conversion<int64_t> wide = CastToInteger(value);
    if (!wide || !std::in_range<Integer>(wide->value)) return std::nullopt;
    return {{static_cast<Integer>(wide->value), wide->exact}};
  });
}

/// Strings and binary.
class BytesColumn final : public Column {
 public:
  explicit BytesColumn(const Target& target)
      : Column(target), is_text_(type()->id() == arrow::Type::STRING) {}

  Status Append(const VariantMetadata& metadata, VariantValue value) override {
    const bool has_bytes =
        value.type() == VariantType::kString || value.type() == VariantType::kBinary;
    if (value.type() == VariantType::kNull || (!is_text_ && !has_bytes)) {
      return Refuse(metadata, value);
    }
    if (!has_bytes) {
      ARROW_RETURN_NOT_OK(WriteText(rows_.bytes(), metadata, value));
    } else if (!is_text_) {
      rows_.bytes().Append(value.AsBytes());
    } else if (!AppendAsUtf8(rows_.bytes(), value.AsBytes()) && lossless()) {
      return Refuse(metadata, value, true);
    }
    rows_.EndRow();
    return EndRow(true);
  }

  Status AppendNull() override {
    rows_.EndRow();
    return EndRow(false);
  }

  Result<ArrayPtr> Finish() override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr rows, rows_.Finish(type()));
    return Assemble(type(), {rows->data()->buffers[1], rows->data()->buffers[2]});
  }

 private:
  bool is_text_;
  BinaryColumnBuilder rows_;
};

class VariantColumn final : public Column {
 public:
  explicit VariantColumn(const Target& target) : Column(target), builder_(target.key_order) {}

  Status Append(const VariantMetadata& metadata, VariantValue value) override {
    builder_.Reset();
    ARROW_RETURN_NOT_OK(builder_.AppendCopy(metadata, value));
    metadata_.Append(builder_.metadata());
    values_.Append(builder_.value());
    return EndRow(true);
  }

  Status AppendNull() override {
    metadata_.Append(kEmptyMetadata);
    values_.Append(kNullValue);
    return EndRow(false);
  }

  Result<ArrayPtr> Finish() override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr metadata, metadata_.Finish(arrow::binary()));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_.Finish(arrow::binary()));
    return Assemble(UnshreddedType(), {}, {metadata->data(), values->data()});
  }

 private:
  VariantBuilder builder_;
  BinaryColumnBuilder metadata_;
  BinaryColumnBuilder values_;
};

/// An array from an array's elements, or a map from an object's fields.
class RepeatedColumn final : public Column {
 public:
  RepeatedColumn(const Target& target, ColumnPtr items)
      : Column(target), is_map_(type()->id() == arrow::Type::MAP), items_(std::move(items)) {
    offsets_.AppendValue<int32_t>(0);
  }

  Status Append(const VariantMetadata& metadata, VariantValue value) override {
    if (value.type() != (is_map_ ? VariantType::kObject : VariantType::kArray)) {
      return Refuse(metadata, value);
    }
    MemberReader members(value);
    for (uint32_t i = 0; i < members.size(); ++i) {
      std::string_view key;
      if (is_map_) {
        ARROW_ASSIGN_OR_RAISE(key, metadata.Key(members.FieldId(i)));
        AppendAsUtf8(keys_.bytes(), key);
        keys_.EndRow();
      }
      VariantValue member;
      if (!members.Read(i, &member)) return members.WhyMalformed(i);
      if (const Status status = items_->Append(metadata, member); !status.ok()) {
        return InMember(status, is_map_ ? PathStep(std::string(key)) : PathStep(i));
      }
    }
    item_count_ += members.size();
    return AppendRow(true);
  }

  Status AppendNull() override { return AppendRow(false); }

  Result<ArrayPtr> Finish() override {
    if (!std::in_range<int32_t>(std::exchange(item_count_, 0))) {
      return Status::CapacityError("one batch has over 2^31 elements; use smaller batches");
    }
    auto offsets = offsets_.Finish();
    offsets_.AppendValue<int32_t>(0);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, items_->Finish());
    if (!is_map_) {
      return Assemble(arrow::list(type()->field(0)->WithType(items->type())), {std::move(offsets)},
                      {items->data()});
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr keys, keys_.Finish(arrow::utf8()));
    const auto& declared = static_cast<const arrow::MapType&>(*type());
    const auto entry =
        arrow::struct_({declared.key_field(), declared.item_field()->WithType(items->type())});
    return Assemble(std::make_shared<arrow::MapType>(declared.value_field()->WithType(entry)),
                    {std::move(offsets)},
                    {arrow::ArrayData::Make(entry, keys->length(), {nullptr},
                                            {keys->data(), items->data()}, 0)});
  }

 private:
  Status AppendRow(bool valid) {
    offsets_.AppendValue(static_cast<int32_t>(item_count_));
    return EndRow(valid);
  }

  bool is_map_;
  ColumnPtr items_;
  BinaryColumnBuilder keys_;
  ByteBuffer offsets_;
  int64_t item_count_ = 0;
};

/// Members are matched by exact name. Fields that the type does not declare are not looked at.
class StructColumn final : public Column {
 public:
  StructColumn(const Target& target, std::vector<ColumnPtr> members)
      : Column(target), members_(std::move(members)) {
    for (const FieldPtr& field : type()->fields())
      name_ids_.push_back(names_.Intern(field->name()));
    positions_.resize(names_.size());
  }

  Status Append(const VariantMetadata& metadata, VariantValue value) override {
    if (value.type() != VariantType::kObject) return Refuse(metadata, value);
    const VariantContainer object = value.AsContainer();
    std::ranges::fill(positions_, kAbsent);
    for (uint32_t i = 0; i < object.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(object.FieldId(i)));
      if (const std::optional<uint32_t> name_id = names_.Find(key)) positions_[*name_id] = i;
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      const Status status = AppendMember(*members_[i], metadata, object, positions_[name_ids_[i]]);
      if (!status.ok()) return InMember(status, std::string(names_[name_ids_[i]]));
    }
    return EndRow(true);
  }

  Status AppendNull() override {
    for (const ColumnPtr& member : members_) ARROW_RETURN_NOT_OK(member->AppendNull());
    return EndRow(false);
  }

  Result<ArrayPtr> Finish() override {
    arrow::FieldVector fields = type()->fields();
    arrow::ArrayDataVector children;
    for (size_t i = 0; i < members_.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr child, members_[i]->Finish());
      fields[i] = fields[i]->WithType(child->type());
      children.push_back(child->data());
    }
    return Assemble(arrow::struct_(fields), {}, std::move(children));
  }

 private:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  static Status AppendMember(VariantCaster& column, const VariantMetadata& metadata,
                             const VariantContainer& object, uint32_t position) {
    if (position == kAbsent) return column.AppendNull();
    ARROW_ASSIGN_OR_RAISE(const VariantValue member, object.At(position));
    return column.Append(metadata, member);
  }

  std::vector<ColumnPtr> members_;
  StringInterner names_;
  std::vector<uint32_t> name_ids_;   ///< Of each member.
  std::vector<uint32_t> positions_;  ///< In the current object, by name id.
};

/// Null if Variants do not convert to the type.
ColumnPtr MakeScalarColumn(const Target& target) {
  const arrow::DataType& type = *target.field->type();
  switch (type.id()) {
    case arrow::Type::BOOL:
      return MakeFixedWidth<bool>(target, CastToBoolean);
    case arrow::Type::INT8:
      return MakeInteger<int8_t>(target);
    case arrow::Type::INT16:
      return MakeInteger<int16_t>(target);
    case arrow::Type::INT32:
      return MakeInteger<int32_t>(target);
    case arrow::Type::INT64:
      return MakeInteger<int64_t>(target);
    case arrow::Type::FLOAT:
      return MakeFixedWidth<float>(target, CastToFloating<float>);
    case arrow::Type::DOUBLE:
      return MakeFixedWidth<double>(target, CastToFloating<double>);
    case arrow::Type::DECIMAL128: {
      const int precision = static_cast<const arrow::DecimalType&>(type).precision();
      const int scale = static_cast<const arrow::DecimalType&>(type).scale();
      if (scale < 0 || scale > precision) return nullptr;
      return MakeFixedWidth<Int128>(
          target, [=](VariantValue value) { return CastToDecimal(value, precision, scale); });
    }
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return std::make_unique<BytesColumn>(target);
    case arrow::Type::DATE32:
      return MakeFixedWidth<int32_t>(target, CastToDate);
    case arrow::Type::TIME64:
      if (static_cast<const arrow::TimeType&>(type).unit() != arrow::TimeUnit::MICRO)
        return nullptr;
      return MakeFixedWidth<int64_t>(target, CastToTime);
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      if (timestamp.unit() != arrow::TimeUnit::MICRO) return nullptr;
      return MakeFixedWidth<int64_t>(
          target, timestamp.timezone().empty() ? CastToTimestampNtz : CastToTimestamp);
    }
    default:
      return nullptr;
  }
}

/// The field of an array's elements or a map's values. Null for other types and other maps.
FieldPtr ItemField(const arrow::DataType& type) {
  if (type.id() == arrow::Type::LIST) return type.field(0);
  if (type.id() != arrow::Type::MAP) return nullptr;
  const auto& map = static_cast<const arrow::MapType&>(type);
  return map.key_type()->id() == arrow::Type::STRING ? map.item_field() : nullptr;
}

Result<ColumnPtr> MakeColumn(const Target& target) {
  if (IsVariant(*target.field)) return std::make_unique<VariantColumn>(target);
  const arrow::DataType& type = *target.field->type();
  if (type.id() == arrow::Type::STRUCT) {
    std::vector<ColumnPtr> members;
    for (const FieldPtr& field : type.fields()) {
      ARROW_ASSIGN_OR_RAISE(members.emplace_back(), MakeColumn(target.Child(field)));
    }
    return std::make_unique<StructColumn>(target, std::move(members));
  }
  if (const FieldPtr item = ItemField(type)) {
    ARROW_ASSIGN_OR_RAISE(ColumnPtr items, MakeColumn(target.Child(item)));
    return std::make_unique<RepeatedColumn>(target, std::move(items));
  }
  if (ColumnPtr column = MakeScalarColumn(target)) return column;
  return UsageError("[DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION] a Variant cannot be cast to ",
                    TypeToString(*target.field),
                    type.id() == arrow::Type::MAP ? "; a map's keys must be strings" : "");
}

}  // namespace

Result<std::unique_ptr<VariantCaster>> VariantCaster::Make(const FieldPtr& target, CastMode mode,
                                                           KeyOrder key_order) {
  return MakeColumn({target, mode, key_order});
}

}  // namespace varlake

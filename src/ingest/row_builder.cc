#include "varlake/ingest/row_builder.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "varlake/shredding/address_memo.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/string_interner.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

constexpr const char* kDocumentColumn = "data";

/// Documents of one shape have the same metadata, which is often a third of their size, so it is
/// kept as a dictionary.
class WholeDocuments : public RowBuilder {
 public:
  void Reserve(size_t text_bytes) override {
    // Room that stays unused can still be resident, so go by the last chunk, with a margin.
    text_bytes_ = static_cast<double>(text_bytes);
    values_.bytes().Reserve(static_cast<size_t>(text_bytes_ * std::min(1.03 * last_ratio_, 2.0)));
  }

  Status Append(const Variant& document) override {
    shape_of_row_.AppendValue(NumberOf(document.metadata.bytes()));
    values_.Append(document.value.bytes());
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Finish() override {
    static const auto metadata_type = arrow::dictionary(arrow::int32(), arrow::binary());
    static const auto schema = arrow::schema({VariantField(
        kDocumentColumn, arrow::struct_({UnshreddedType()->field(0)->WithType(metadata_type),
                                         UnshreddedType()->field(1)}))});
    const int64_t rows = values_.length();
    last_ratio_ = static_cast<double>(values_.bytes().size()) / std::max(1.0, text_bytes_);
    BinaryColumnBuilder shapes;
    for (uint32_t shape = 0; shape < shapes_.size(); ++shape) shapes.Append(shapes_[shape]);
    shapes_.Clear();
    ARROW_ASSIGN_OR_RAISE(const auto dictionary, shapes.Finish(arrow::binary()));
    ARROW_ASSIGN_OR_RAISE(const auto values, values_.Finish(arrow::binary()));

    auto metadata =
        arrow::ArrayData::Make(metadata_type, rows, {nullptr, shape_of_row_.Finish()}, 0);
    metadata->dictionary = dictionary->data();
    const auto column = arrow::ArrayData::Make(schema->field(0)->type(), rows, {nullptr},
                                               {metadata, values->data()}, 0);
    return arrow::RecordBatch::Make(schema, rows, {column});
  }

 private:
  /// The parser keeps each known shape at one address, which spares hashing it.
  uint32_t NumberOf(std::string_view metadata) {
    const uint32_t* guess = guesses_.Find(metadata);
    if (guess != nullptr && *guess < shapes_.size() && shapes_[*guess] == metadata) return *guess;
    return guesses_.Put(metadata, shapes_.Intern(metadata));
  }

  StringInterner shapes_;
  AddressMemo<uint32_t> guesses_;
  ByteBuffer shape_of_row_;
  BinaryColumnBuilder values_;
  double text_bytes_ = 0;
  double last_ratio_ = 1;
};

bool HasStruct(const arrow::Field& field) {
  if (IsVariant(field)) return false;
  return field.type()->id() == arrow::Type::STRUCT ||
         std::ranges::any_of(field.type()->fields(),
                             [](const auto& child) { return HasStruct(*child); });
}

class DeclaredColumns : public RowBuilder {
 public:
  DeclaredColumns(std::shared_ptr<arrow::Field> row, std::unique_ptr<VariantCaster> caster)
      : row_(std::move(row)), caster_(std::move(caster)) {}

  Status Append(const Variant& document) override {
    if (document.value.type() != VariantType::kObject) {
      return Status::Invalid(
          "the document is not an object, so it cannot fill the schema's columns");
    }
    ARROW_RETURN_NOT_OK(caster_->Append(document.metadata, document.value));
    return NoteUndeclared(*row_, document.metadata, document.value);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Finish() override {
    ARROW_ASSIGN_OR_RAISE(const auto rows, caster_->Finish());
    return arrow::RecordBatch::Make(arrow::schema(row_->type()->fields()), rows->length(),
                                    rows->data()->child_data);
  }

 private:
  static constexpr size_t kMostNamed = 10;

  Status NoteUndeclared(const arrow::Field& declared, const VariantMetadata& metadata,
                        VariantValue value) {
    if (!IsContainer(value.type()) || !HasStruct(declared)) return Status::OK();
    const arrow::DataType& type = *declared.type();
    const VariantContainer members = value.AsContainer();
    const size_t path_size = path_.size();
    for (uint32_t i = 0; i < members.size() && undeclared_.size() < kMostNamed; ++i) {
      std::shared_ptr<arrow::Field> member;
      if (type.id() == arrow::Type::STRUCT) {
        ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(members.FieldId(i)));
        name_ = name;
        path_.append(path_.empty() ? "" : ".").append(name);
        member = static_cast<const arrow::StructType&>(type).GetFieldByName(name_);
      } else {
        path_ += "[]";
        member = type.id() == arrow::Type::MAP ? type.field(0)->type()->field(1) : type.field(0);
      }
      if (member == nullptr) {
        undeclared_.insert(path_);
      } else {
        ARROW_ASSIGN_OR_RAISE(const VariantValue member_value, members.At(i));
        ARROW_RETURN_NOT_OK(NoteUndeclared(*member, metadata, member_value));
      }
      path_.resize(path_size);
    }
    return Status::OK();
  }

  std::shared_ptr<arrow::Field> row_;
  std::unique_ptr<VariantCaster> caster_;
  std::string path_;
  std::string name_;
};

}  // namespace

Result<std::shared_ptr<arrow::Schema>> DocumentSchema(std::string_view ddl) {
  if (ddl.empty()) return arrow::schema({VariantField(kDocumentColumn)});
  ARROW_ASSIGN_OR_RAISE(auto columns, AsUsageError(WithContext(ParseColumns(ddl), "the schema")));
  return arrow::schema(std::move(columns));
}

Result<std::unique_ptr<RowBuilder>> RowBuilder::Make(std::string_view ddl, KeyOrder key_order) {
  if (ddl.empty()) return std::make_unique<WholeDocuments>();
  ARROW_ASSIGN_OR_RAISE(const auto schema, DocumentSchema(ddl));
  return Make(*schema, key_order);
}

Result<std::unique_ptr<RowBuilder>> RowBuilder::Make(const arrow::Schema& columns,
                                                     KeyOrder key_order) {
  auto row = arrow::field("", arrow::struct_(columns.fields()));
  ARROW_ASSIGN_OR_RAISE(auto caster,
                        AsUsageError(VariantCaster::Make(row, CastMode::kLossless, key_order)));
  return std::make_unique<DeclaredColumns>(std::move(row), std::move(caster));
}

}  // namespace varlake

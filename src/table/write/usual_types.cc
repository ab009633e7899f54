#include "varlake/table/write/usual_types.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/table/write/row_intake.h"

namespace varlake {
namespace {

constexpr int64_t kVoters = 1000;

/// Counts the kinds of the path values.
class KindCensus : public DocumentSink {
 public:
  explicit KindCensus(const IntakeRules& rules) : rules_(rules), seen_(rules.columns.size()) {}

  void StartChunk(size_t /*text_bytes*/) override {}
  Status Add(const Variant& document, InputPosition position) override {
    return Count(document, position);
  }
  Status AddChange(const Change& change, InputPosition position) override {
    return Count(change, position);
  }
  Status EndChunk(int64_t /*number*/) override { return Status::OK(); }

  const SeenKinds& seen(size_t column) const { return seen_[column]; }

 private:
  template <typename Document>
  Status Count(const Document& document, InputPosition position) {
    ARROW_ASSIGN_OR_RAISE(RowIntake intake, RowIntake::Make(rules_));
    ARROW_RETURN_NOT_OK(intake.Add(document, position));
    for (size_t i = 0; i < seen_.size(); ++i) seen_[i].Merge(intake.collectors()[i].seen());
    return Status::OK();
  }

  const IntakeRules& rules_;
  std::vector<SeenKinds> seen_;
};

}  // namespace

Result<std::shared_ptr<arrow::Schema>> UsualOrderingTypes(DocumentReader& reader,
                                                          const WriteTarget& target,
                                                          const InputPart& part) {
  const ReadOptions& read = reader.options();
  const arrow::Schema* stored = target.stored_schema();
  if (read.rejects.empty() || (stored != nullptr && !part.is_first)) return nullptr;
  const IntakeRules rules(target.spec, stored, target.options.operation,
                          read.format == InputFormat::kDebezium && !read.keeps_envelopes,
                          read.key_order);
  std::vector<size_t> open = target.spec.ordering;
  // Of stored types, only bigint can still change.
  std::erase_if(open, [&](size_t i) {
    const auto type = rules.StoredType(i);
    return rules.columns[i].declared || !DecidesOrder(rules.columns[i]) ||
           (type != nullptr && type->id() != arrow::Type::INT64);
  });
  if (open.empty()) return nullptr;

  KindCensus census(rules);
  ARROW_RETURN_NOT_OK(reader.Preview(census, kVoters, part.limit));
  arrow::FieldVector fields = stored != nullptr ? stored->fields() : arrow::FieldVector();
  for (const size_t i : open) {
    const PathColumn& column = rules.columns[i];
    const auto type = census.seen(i).UsualType(column, /*is_bigint=*/stored != nullptr);
    if (type == nullptr) continue;
    std::erase_if(fields, [&](const auto& field) { return field->name() == column.name; });
    fields.push_back(arrow::field(column.name, type));
  }
  return arrow::schema(fields);
}

}  // namespace varlake

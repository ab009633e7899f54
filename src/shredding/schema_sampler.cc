#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/shredding/infer.h"
#include "varlake/shredding/pins.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {

SchemaSampler::SchemaSampler(const arrow::Schema& schema, Layouts forced)
    : forced_(std::move(forced)) {
  for (const std::string& place : VariantPlaces(schema)) {
    const auto given = forced_.find(place);
    if (given != forced_.end()) {
      if (!IsPinned(given->second)) continue;
      pins_[place] = std::make_unique<PinSampler>(given->second);
    }
    samplers_.try_emplace(place);
  }
}

SchemaSampler::~SchemaSampler() = default;

bool SchemaSampler::needs_pinned_values() const {
  return std::ranges::any_of(pins_, [](const auto& entry) { return entry.second->lacks_a_type(); });
}

Status SchemaSampler::Add(const arrow::RecordBatch& batch, int64_t rows) {
  for (int i = 0; i < batch.num_columns(); ++i) {
    const arrow::Field& field = *batch.schema()->field(i);
    ARROW_RETURN_NOT_OK(Add(field, *batch.column(i), field.name(), rows));
  }
  return Status::OK();
}

Status SchemaSampler::Add(const arrow::Field& field, const arrow::Array& column,
                          const std::string& place, int64_t rows) {
  if (!ContainsVariant(field)) return Status::OK();
  if (IsVariant(field)) {
    const auto sampler = samplers_.find(place);
    if (sampler == samplers_.end()) return Status::OK();
    const auto& variants = static_cast<const arrow::StructArray&>(column);
    if (pins_.contains(place)) ARROW_RETURN_NOT_OK(pins_[place]->Add(variants));
    return rows == 0 ? Status::OK() : sampler->second.Add(variants, rows);
  }
  if (column.type_id() == arrow::Type::STRUCT) {
    for (int i = 0; i < column.num_fields(); ++i) {
      const arrow::Field& member = *field.type()->field(i);
      ARROW_ASSIGN_OR_RAISE(const auto values,
                            static_cast<const arrow::StructArray&>(column).GetFlattenedField(i));
      ARROW_RETURN_NOT_OK(Add(member, *values, MemberPlace(place, member.name()), rows));
    }
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(auto elements, static_cast<const arrow::ListArray&>(column).Flatten());
  std::shared_ptr<arrow::Field> element = field.type()->field(0);
  if (column.type_id() == arrow::Type::MAP) {
    elements = std::shared_ptr(static_cast<const arrow::StructArray&>(*elements).field(1));
    element = element->type()->field(1);
  }
  return Add(*element, *elements, ElementPlace(place), rows);
}

Layouts SchemaSampler::Choose() const {
  Layouts layouts = forced_;
  for (const auto& [place, sampler] : samplers_) layouts[place] = sampler.Choose();
  for (const auto& [place, pins] : pins_) layouts[place] = pins->AddTo(layouts[place]);
  return layouts;
}

}  // namespace varlake

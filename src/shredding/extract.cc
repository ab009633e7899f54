#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>

#include "varlake/shredding/bulk_cast.h"
#include "varlake/shredding/rebuilder.h"
#include "varlake/shredding/row_mask.h"
#include "varlake/shredding/unshred.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

/// One step of a path that typed columns cover.
struct TypedStep {
  StoredGroup group;
  /// For an index: the parent's lists.
  std::optional<ListColumn> lists;
  uint32_t index = 0;
};

/// Nothing if the group does not shred that field or index.
Result<std::optional<TypedStep>> FindTypedStep(const StoredGroup& parent, const PathStep& step) {
  TypedStep typed;
  ArrayPtr group;
  if (const auto* name = std::get_if<std::string>(&step)) {
    if (parent.type != VariantType::kObject) return std::nullopt;
    const auto& object = static_cast<const arrow::StructArray&>(*parent.typed);
    const std::vector<int> fields = object.struct_type()->GetAllFieldIndices(*name);
    if (fields.empty()) return std::nullopt;
    if (fields.size() > 1) return InvalidSchema("the field ", Quoted(*name), " is shredded twice");
    group = object.field(fields.front());
  } else {
    if (parent.type != VariantType::kArray) return std::nullopt;
    group = typed.lists.emplace(*parent.typed).elements();
    typed.index = std::get<uint32_t>(step);
  }
  ARROW_ASSIGN_OR_RAISE(typed.group, StoredGroup::Make(group));
  return typed;
}

/// Whether a value's first byte shows that `step` cannot enter it. The rest of it is then off the
/// path, and so not validated.
bool IsOtherKind(std::string_view value, const PathStep& step) {
  if (value.empty()) return false;
  const auto header = static_cast<uint8_t>(value.front());
  const auto kind = static_cast<BasicType>(header & 3);
  if (kind == BasicType::kPrimitive) return header <= PrimitiveHeader(VariantType::kUuid);
  return kind != (std::holds_alternative<uint32_t>(step) ? BasicType::kArray : BasicType::kObject);
}

/// `values` with the rows at `positions` replaced by those of `patches`.
Result<ArrayPtr> Patch(const ArrayPtr& values, std::span<const int32_t> positions,
                       const ArrayPtr& patches) {
  // Most residuals beside a typed column are Variant nulls, which change nothing.
  const auto is_null = [&](int32_t position) { return values->IsNull(position); };
  if (patches->null_count() == patches->length() && std::ranges::all_of(positions, is_null)) {
    return values;
  }
  std::vector<int32_t> sources(values->length());
  std::iota(sources.begin(), sources.end(), 0);
  auto patch = static_cast<int32_t>(values->length());
  for (const int32_t position : positions) sources[position] = patch++;
  ARROW_ASSIGN_OR_RAISE(const auto both, arrow::Concatenate({values, patches}));
  return TakeRows(both, sources);
}

/// Extracts one path from one batch.
///
/// AppendRow() defines the result of every row. The bulk route answers the plain rows at once, and
/// hands all others to it, so the two cannot differ on a residual or an invalid state.
class Extractor {
 public:
  Extractor(StoredColumn column, const VariantPath& path, size_t steps_taken,
            const RowSelection& rows, const UnshredOptions& options)
      : column_(std::move(column)),
        whole_path_(path),
        path_(std::span(path).subspan(steps_taken)),
        rows_(rows),
        options_(options) {}

  Result<ArrayPtr> Extract(const std::shared_ptr<arrow::Field>& target, CastMode mode) {
    const KeyOrder order =
        options_.bytes == RebuiltBytes::kSpark ? KeyOrder::kUtf16 : KeyOrder::kUtf8;
    ARROW_ASSIGN_OR_RAISE(caster_, VariantCaster::Make(target, mode, order));
    ARROW_RETURN_NOT_OK(FindTypedSteps(*target));

    const auto is_index = [](const TypedStep& step) { return step.lists.has_value(); };
    if (std::ranges::none_of(steps_, is_index) && !arrow::is_nested(target->type()->id())) {
      const bool has_typed = EndsAtGroup() && Last().any_typed;
      if (!has_typed && HasFewResiduals()) return ExtractInBulk(target->type(), nullptr);
      const BulkCast cast =
          has_typed ? FindBulkCast(*Last().typed->type(), *target->type(), mode) : nullptr;
      if (cast != nullptr) return ExtractInBulk(target->type(), cast);
    }
    return ExtractEach(std::views::iota(int64_t{0}, rows_.size()));
  }

 private:
  /// The deepest group on the path.
  const StoredGroup& Last() const { return steps_.empty() ? column_.root : steps_.back().group; }
  bool EndsAtGroup() const { return steps_.size() == path_.size(); }

  bool HasFewResiduals() const {
    const ArrayPtr& residual = Last().residual.array();
    return residual == nullptr || residual->null_count() >= residual->length() / 2;
  }

  Status At(size_t steps, const Status& status) const {
    if (status.ok()) return status;
    return WithContext(
        status,
        PathToString(std::span(whole_path_).first(whole_path_.size() - path_.size() + steps)));
  }

  Status FindTypedSteps(const arrow::Field& target) {
    while (!EndsAtGroup()) {
      auto step = FindTypedStep(Last(), path_[steps_.size()]);
      ARROW_RETURN_NOT_OK(At(steps_.size() + 1, step.status()));
      if (!*step) return Status::OK();
      steps_.push_back(std::move(**step));
    }
    ARROW_ASSIGN_OR_RAISE(RebuildPlan plan, RebuildPlan::Make(Last(), whole_path_, &target));
    rebuilder_.emplace(std::move(plan), options_);
    return Status::OK();
  }

  /// For paths of fields only. Without a `cast`, no row has a typed value.
  Result<ArrayPtr> ExtractInBulk(const std::shared_ptr<arrow::DataType>& type, BulkCast cast) {
    const int64_t length = column_.array->length();
    RowMask plain(length, column_.root.validity);
    RowMask special(length);
    MarkRows(plain, special);
    std::vector<int32_t> positions = special.PositionsIn(rows_);

    BulkCastResult result;
    if (cast == nullptr) {
      ARROW_ASSIGN_OR_RAISE(result.values, arrow::MakeArrayOfNull(type, rows_.size()));
    } else {
      ARROW_ASSIGN_OR_RAISE(ArrayPtr typed, plain.AsValidityOf(*Last().typed));
      ARROW_ASSIGN_OR_RAISE(typed, rows_.Take(typed));
      ARROW_ASSIGN_OR_RAISE(result, cast(typed, type));
    }
    const auto middle =
        positions.insert(positions.end(), result.left_out.begin(), result.left_out.end());
    std::ranges::inplace_merge(positions, middle);
    if (positions.empty()) return result.values;
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr patches, ExtractEach(positions));
    return Patch(result.values, positions, patches);
  }

  /// Splits the rows in `plain` into those that have just a typed value at the path, which stay,
  /// and `special` ones that AppendRow() must see. The rest are NULL.
  void MarkRows(RowMask& plain, RowMask& special) const {
    const bool strict = options_.missing_value == MissingValuePolicy::kSpark;
    const OptionalBytes& metadata = column_.metadata;
    if (metadata.any()) {
      special.AddNull(plain, metadata.validity());
    } else if (metadata.array() != nullptr) {
      special = plain;
    }
    const StoredGroup* parent = &column_.root;
    for (const TypedStep& step : steps_) {
      plain.Keep(parent->typed_validity);
      if (strict) special.AddNull(plain, step.group.validity);
      plain.Keep(step.group.validity);
      parent = &step.group;
    }
    if (Last().residual.any()) special.AddValid(plain, Last().residual.validity());
    if (strict && path_.empty()) {
      if (!Last().any_typed) special = plain;
      special.AddNull(plain, Last().typed_validity);
    }
    plain.Keep(Last().typed_validity);
    plain.Remove(special);
  }

  template <typename Positions>
  Result<ArrayPtr> ExtractEach(const Positions& positions) {
    for (const int64_t position : positions) {
      const int64_t row = rows_[position];
      const Status status = AppendRow(row);
      if (!status.ok()) return WithContext(status, "row ", rows_.first_row() + row);
    }
    return caster_->Finish();
  }

  Status AppendRow(int64_t row) {
    if (!column_.root.validity[row]) return caster_->AppendNull();
    ARROW_ASSIGN_OR_RAISE(const std::string_view metadata, column_.Metadata(row));
    const StoredGroup* group = &column_.root;
    for (size_t i = 0; i < steps_.size(); ++i) {
      const TypedStep& step = steps_[i];
      if (!group->HasTyped(row)) return caster_->AppendNull();
      if (step.lists) {
        const auto [begin, size] = (*step.lists)[row];
        if (step.index >= size) return caster_->AppendNull();
        row = begin + step.index;
      }
      group = &step.group;
      if (!group->validity[row]) {
        ARROW_RETURN_NOT_OK(At(i + 1, CheckNullGroup(options_)));
        const bool is_result = step.lists && i + 1 == path_.size();
        return is_result ? AppendRebuilt(metadata, row) : caster_->AppendNull();
      }
      if (!step.lists && group->IsMissing(row)) return caster_->AppendNull();
    }
    const bool has_residual = group->residual.Has(row);
    if (EndsAtGroup() && (group->HasTyped(row) || !has_residual)) {
      return AppendRebuilt(metadata, row);
    }
    if (!has_residual) return caster_->AppendNull();
    return At(path_.size(), AppendFromResidual(metadata, group->residual[row]));
  }

  Status AppendFromResidual(std::string_view stored_metadata, std::string_view residual) {
    ARROW_ASSIGN_OR_RAISE(const VariantMetadata metadata, VariantMetadata::Make(stored_metadata));
    const auto rest = path_.subspan(steps_.size());
    if (!rest.empty() && IsOtherKind(residual, rest.front())) return caster_->AppendNull();
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(residual));
    ARROW_ASSIGN_OR_RAISE(const std::optional<VariantValue> found, FindPath(metadata, value, rest));
    return found ? caster_->Append(metadata, *found) : caster_->AppendNull();
  }

  Status AppendRebuilt(std::string_view stored_metadata, int64_t row) {
    ARROW_ASSIGN_OR_RAISE(const auto rebuilt, rebuilder_->Rebuild(stored_metadata, row));
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(rebuilt.value));
    VariantMetadata metadata;
    if (IsContainer(value.type())) {
      ARROW_ASSIGN_OR_RAISE(metadata, VariantMetadata::Make(rebuilt.metadata));
    }
    return At(path_.size(), caster_->Append(metadata, value));
  }

  StoredColumn column_;
  const VariantPath& whole_path_;
  /// What is left of it at `column_`.
  std::span<const PathStep> path_;
  const RowSelection& rows_;
  UnshredOptions options_;
  std::vector<TypedStep> steps_;
  /// For the group at the path's end, if typed columns reach that far.
  std::optional<Rebuilder> rebuilder_;
  std::unique_ptr<VariantCaster> caster_;
};

}  // namespace

Result<ArrayPtr> ExtractPath(const ArrayPtr& stored, const VariantPath& path,
                             const std::shared_ptr<arrow::Field>& target, CastMode mode,
                             const RowSelection& rows, const UnshredOptions& options,
                             size_t steps_taken) {
  ARROW_ASSIGN_OR_RAISE(StoredColumn column, StoredColumn::Make(stored));
  if (path.empty() && IsVariant(*target) && column.metadata.array() != nullptr) {
    return UnshredRows(stored, rows, options);
  }
  return Extractor(std::move(column), path, steps_taken, rows, options).Extract(target, mode);
}

}  // namespace varlake

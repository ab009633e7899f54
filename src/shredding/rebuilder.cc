#include "varlake/shredding/rebuilder.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "varlake/variant/member_reader.h"

namespace varlake {
namespace {

template <typename T>
void WriteTypedInteger(ByteBuffer& out, const PlanNode& node, int64_t row, RebuiltBytes bytes) {
  if (bytes == RebuiltBytes::kSpark) {
    WriteInteger(out, node.Number<T>(row));
  } else {
    WriteFixed(out, node.group.type, node.Number<T>(row));
  }
}

Status WriteTypedDecimal(ByteBuffer& out, const PlanNode& node, int64_t row, RebuiltBytes bytes) {
  const Decimal value = node.DecimalAt(row);
  if (!FitsDigits(value.unscaled, node.precision)) {
    return MalformedVariant("a decimal has more than the ", node.precision,
                            " digits of its column");
  }
  if (bytes == RebuiltBytes::kSpark) {
    WriteDecimal(out, value);
  } else {
    WriteDecimal(out, node.group.type, value);
  }
  return Status::OK();
}

[[gnu::always_inline]] inline Status WriteTypedScalar(ByteBuffer& out, const PlanNode& node,
                                                      int64_t row, RebuiltBytes bytes) {
  if (node.text) [[likely]] {
    node.text->Write(out, row);
    return Status::OK();
  }
  switch (node.group.type) {
    case VariantType::kString:
      WriteString(out, (*node.bytes)[row]);
      break;
    case VariantType::kBinary:
      WriteBinary(out, (*node.bytes)[row]);
      break;
    case VariantType::kUuid:
      WriteUuid(out, (*node.bytes)[row]);
      break;
    case VariantType::kTrue:
      WriteBoolean(out, arrow::bit_util::GetBit(node.values, node.values_offset + row));
      break;
    case VariantType::kInt8:
      WriteTypedInteger<int8_t>(out, node, row, bytes);
      break;
    case VariantType::kInt16:
      WriteTypedInteger<int16_t>(out, node, row, bytes);
      break;
    case VariantType::kInt32:
      WriteTypedInteger<int32_t>(out, node, row, bytes);
      break;
    case VariantType::kInt64:
      WriteTypedInteger<int64_t>(out, node, row, bytes);
      break;
    case VariantType::kDecimal4:
    case VariantType::kDecimal8:
    case VariantType::kDecimal16:
      return WriteTypedDecimal(out, node, row, bytes);
    case VariantType::kFloat:
    case VariantType::kDate:
      WriteFixed(out, node.group.type, node.Number<uint32_t>(row));
      break;
    default:  // Doubles, times and timestamps.
      WriteFixed(out, node.group.type, node.Number<uint64_t>(row));
  }
  return Status::OK();
}

}  // namespace

Status CheckMissingValue(const UnshredOptions& options) {
  if (options.missing_value == MissingValuePolicy::kParquet) return Status::OK();
  return MalformedVariant(
      "value and typed_value are both null; the 'parquet' policy reads that as Variant null");
}

Status CheckNullGroup(const UnshredOptions& options) {
  if (options.missing_value == MissingValuePolicy::kParquet) return Status::OK();
  return MalformedVariant(
      "the group of value and typed_value is null; the 'parquet' policy reads that as missing");
}

Rebuilder::Rebuilder(RebuildPlan plan, const UnshredOptions& options)
    : plan_(std::move(plan)),
      options_(options),
      new_keys_(options.bytes == RebuiltBytes::kSpark ? KeyOrder::kUtf16 : KeyOrder::kUtf8) {}

Result<Rebuilder::Encoded> Rebuilder::Rebuild(std::string_view metadata, int64_t row) {
  metadata_bytes_ = metadata;
  metadata_.reset();
  field_ids_ = nullptr;
  met_unlisted_name_ = false;
  error_path_.clear();

  if (options_.bytes == RebuiltBytes::kStored) {
    stored_keys_.Reset();
    const Status status = AppendRequired(stored_keys_, plan_.root(), row, 0);
    if (status.ok()) return Encoded{metadata, stored_keys_.out().view()};
    if (!met_unlisted_name_ || options_.unlisted_name == UnlistedNamePolicy::kReject) {
      return WithPath(status);
    }
    // The stored metadata cannot name all fields of this row, so the row gets a new one.
    error_path_.clear();
  }
  new_keys_.Reset();
  const Status status = AppendRequired(new_keys_, plan_.root(), row, 0);
  if (!status.ok()) return WithPath(status);
  return Encoded{new_keys_.metadata(), new_keys_.out().view()};
}

template <typename Sink>
Status Rebuilder::AppendRequired(Sink& sink, const PlanNode& node, int64_t row, int depth) {
  const StoredGroup& group = node.group;
  if (!group.validity[row]) [[unlikely]] {
    WriteNull(sink.out());
    return CheckNullGroup(options_);
  }
  if (group.HasTyped(row)) return AppendTyped(sink, node, row, depth);
  if (group.residual.Has(row)) return AppendResidual(sink, node, row, depth);
  WriteNull(sink.out());
  return CheckMissingValue(options_);
}

template <typename Sink>
[[gnu::always_inline]] inline Status Rebuilder::AppendTyped(Sink& sink, const PlanNode& node,
                                                            int64_t row, int depth) {
  if (node.group.type == VariantType::kObject) return AppendObject(sink, node, row, depth);
  if (node.group.residual.Has(row) && options_.conflict == ConflictPolicy::kReject) [[unlikely]] {
    return MalformedVariant(
        "value and typed_value are both set; the 'spark' policy reads the typed value");
  }
  if (node.group.type == VariantType::kArray) return AppendList(sink, node, row, depth);
  return WriteTypedScalar(sink.out(), node, row, options_.bytes);
}

template <typename Sink>
Status Rebuilder::AppendResidual(Sink& sink, const PlanNode& node, int64_t row, int depth) {
  ARROW_RETURN_NOT_OK(OpenMetadata());
  const std::string_view bytes = node.group.residual[row];
  PrefetchAhead(bytes.data(), 512);
  VariantValue value;
  if (!VariantValue::TryMake(bytes, &value)) return VariantValue::WhyMalformed(bytes);
  return sink.Copy(*metadata_, value, depth);
}

template <typename Sink>
Status Rebuilder::AppendList(Sink& sink, const PlanNode& node, int64_t row, int depth) {
  const auto [begin, size] = node.lists[row];
  const auto array = sink.BeginContainer();
  for (int64_t i = 0; i < size; ++i) {
    // List views and dictionaries can repeat their content, so a small column can hold a vast row.
    if (sink.out().size() > std::numeric_limits<int32_t>::max()) {
      return Status::CapacityError("a rebuilt Variant exceeds 2 GiB");
    }
    sink.AddElement(array);
    Status status = AppendRequired(sink, node.children.front(), begin + i, depth + 1);
    if (!status.ok()) return Beneath(i, std::move(status));
  }
  sink.EndArray(array);
  return Status::OK();
}

template <typename Sink>
Status Rebuilder::AppendObject(Sink& sink, const PlanNode& node, int64_t row, int depth) {
  const auto object = sink.BeginContainer();
  const FieldPresence& fields = Sink::FieldsOf(node);
  const std::span<const uint64_t> present = fields.InRow(row);
  for (size_t word = 0; word < present.size(); ++word) {
    for (uint64_t bits = present[word]; bits != 0; bits &= bits - 1) {
      const PlanNode& field = fields.field(word * 64 + std::countr_zero(bits));
      Status status = AppendField(sink, object, field, row, depth + 1);
      if (!status.ok()) return Beneath(field.name, std::move(status));
    }
  }
  if (!node.group.residual.Has(row)) return sink.EndObject(object);
  if (node.wanted_of_residual && node.wanted_of_residual->empty()) return sink.EndObject(object);
  ARROW_RETURN_NOT_OK(AppendResidualFields(sink, object, node, row, depth + 1));
  return sink.EndMergedObject(object, *metadata_);
}

template <typename Sink>
[[gnu::always_inline]] inline Status Rebuilder::AppendField(Sink& sink, Sink::Container object,
                                                            const PlanNode& field, int64_t row,
                                                            int depth) {
  if (!field.group.validity[row]) [[unlikely]] {
    return CheckNullGroup(options_);
  }
  uint32_t stored_id = FieldIdCache::kUnlisted;
  if (Sink::kNeedsListedNames || options_.unlisted_name == UnlistedNamePolicy::kReject) {
    if (field_ids_ == nullptr) ARROW_RETURN_NOT_OK(FindFieldIds());
    stored_id = field_ids_[field.name_number];
    if (stored_id == FieldIdCache::kUnlisted) [[unlikely]] {
      met_unlisted_name_ = true;
      return MalformedVariant(
          "the metadata lacks the name of this shredded field; the 'spark' policy accepts that");
    }
  }
  sink.AddField(object, field.name, stored_id);
  if (field.group.HasTyped(row)) return AppendTyped(sink, field, row, depth);
  return AppendResidual(sink, field, row, depth);
}

template <typename Sink>
Status Rebuilder::AppendResidualFields(Sink& sink, Sink::Container object, const PlanNode& node,
                                       int64_t row, int depth) {
  ARROW_RETURN_NOT_OK(OpenMetadata());
  ARROW_ASSIGN_OR_RAISE(const VariantValue residual, VariantValue::Make(node.group.residual[row]));
  if (residual.type() != VariantType::kObject) {
    return MalformedVariant("typed_value is an object but value is not");
  }
  MemberReader fields(residual);
  for (uint32_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata_->Key(fields.FieldId(i)));
    if (node.wanted_of_residual && !std::ranges::binary_search(*node.wanted_of_residual, name)) {
      continue;
    }
    if (std::ranges::binary_search(node.field_names, name)) {
      return Beneath(name, MalformedVariant("this shredded field is also in its object's value"));
    }
    sink.AddField(object, name, fields.FieldId(i));
    VariantValue member;
    Status status =
        fields.Read(i, &member) ? sink.Copy(*metadata_, member, depth) : fields.WhyMalformed(i);
    if (!status.ok()) return Beneath(name, std::move(status));
  }
  return Status::OK();
}

Status Rebuilder::OpenMetadata() {
  if (metadata_) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(metadata_, VariantMetadata::Make(metadata_bytes_));
  return Status::OK();
}

Status Rebuilder::FindFieldIds() {
  field_ids_ = id_cache_.FindByAddress(metadata_bytes_);
  if (field_ids_ != nullptr) return Status::OK();
  ARROW_RETURN_NOT_OK(OpenMetadata());
  field_ids_ = id_cache_.Find(plan_.names(), *metadata_);
  return Status::OK();
}

Status Rebuilder::Beneath(std::string_view name, Status error) {
  error_path_.emplace_back(std::string(name));
  return error;
}

Status Rebuilder::Beneath(int64_t index, Status error) {
  error_path_.emplace_back(static_cast<uint32_t>(index));
  return error;
}

Status Rebuilder::WithPath(const Status& error) const {
  VariantPath path = plan_.path();
  path.insert(path.end(), error_path_.rbegin(), error_path_.rend());
  return WithContext(error, PathToString(path));
}

}  // namespace varlake

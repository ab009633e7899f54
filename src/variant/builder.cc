#include "varlake/variant/builder.h"

#include <algorithm>
#include <span>

#include "varlake/variant/member_reader.h"

namespace varlake {
namespace {

/// Stable, so that fields of one name stay in input order.
[[gnu::always_inline]] inline void SortByName(std::span<ContainerMember> fields,
                                              const KeyDictionary& keys) {
  const auto before = [&](ContainerMember left, ContainerMember right) {
    return keys.Less(left.field_id, right.field_id);
  };
  if (fields.size() > 24) {
    std::ranges::stable_sort(fields, before);
    return;
  }
  // std::stable_sort allocates, which costs more than sorting an ordinary object.
  for (size_t i = 1; i < fields.size(); ++i) {
    const ContainerMember field = fields[i];
    size_t place = i;
    for (; place > 0 && before(field, fields[place - 1]); --place)
      fields[place] = fields[place - 1];
    fields[place] = field;
  }
}

}  // namespace

Status VariantBuilder::EndObject(Container object, DuplicateKeys duplicates) {
  const auto fields = std::span(members_).subspan(object.first_member);
  SortByName(fields, keys_);
  const auto repeated = std::ranges::adjacent_find(fields, {}, &ContainerMember::field_id);
  if (repeated != fields.end()) [[unlikely]] {
    if (duplicates == DuplicateKeys::kReject) {
      return Status::Invalid("[VARIANT_DUPLICATE_KEY] an object has the key ",
                             Quoted(keys_.Key(repeated->field_id)), " twice");
    }
    DropOverwrittenFields(object);
  }
  FinishObject(out_, object.start, std::span(members_).subspan(object.first_member));
  members_.resize(object.first_member);
  return Status::OK();
}

void VariantBuilder::EndArray(Container array) {
  FinishArray(out_, array.start, std::span(members_).subspan(array.first_member));
  members_.resize(array.first_member);
}

void VariantBuilder::DropOverwrittenFields(Container object) {
  size_t kept = object.first_member;
  for (size_t i = object.first_member; i < members_.size(); ++i) {
    if (i + 1 < members_.size() && members_[i + 1].field_id == members_[i].field_id) continue;
    members_[kept++] = members_[i];
  }
  dropped_fields_ += static_cast<int64_t>(members_.size() - kept);
  members_.resize(kept);

  // Close the gaps, so that no dropped value lingers in the bytes.
  const auto fields = std::span(members_).subspan(object.first_member);
  std::ranges::sort(fields, {}, &ContainerMember::offset);
  uint32_t end = 0;
  for (ContainerMember& field : fields) {
    VariantValue value;
    VariantValue::TryMake(out_.view().substr(object.start + field.offset), &value);
    const std::string_view bytes = value.bytes();
    std::memmove(out_.data() + object.start + end, bytes.data(), bytes.size());
    field.offset = end;
    end += bytes.size();
  }
  out_.Truncate(object.start + end);
  SortByName(fields, keys_);
}

Status VariantBuilder::AppendCopy(const VariantMetadata& metadata, VariantValue value, int depth) {
  const VariantType type = value.type();
  if (!IsContainer(type)) {
    out_.Append(value.bytes());
    return Status::OK();
  }
  if (depth >= kMaxDepth) return NestedTooDeep();

  MemberReader source(value);
  const Container copy = BeginContainer();
  for (uint32_t i = 0; i < source.size(); ++i) {
    if (type == VariantType::kObject) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(source.FieldId(i)));
      AddField(copy, name);
    } else {
      AddElement(copy);
    }
    VariantValue member;
    if (!source.Read(i, &member)) return source.WhyMalformed(i);
    ARROW_RETURN_NOT_OK(AppendCopy(metadata, member, depth + 1));
  }
  if (type == VariantType::kObject) return EndObject(copy);
  EndArray(copy);
  return Status::OK();
}

}  // namespace varlake

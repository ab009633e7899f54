#include "varlake/shredding/pins.h"

#include <arrow/array.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>

#include <algorithm>

#include "varlake/util/binary_column.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/member_reader.h"

namespace varlake {
namespace {

using arrow::internal::AsciiEqualsCaseInsensitive;

constexpr const char* kPinnedKey = "varlake.pinned";
constexpr size_t kMostSteps = 32;
constexpr int64_t kEnoughValues = 1024;

/// The members of a layout that is an object, or the element of one that is an array, as `id` asks.
arrow::FieldVector ChildrenOf(const Layout& layout, arrow::Type::type id) {
  const bool is_one = layout != nullptr && !IsVariant(*layout) && layout->type()->id() == id;
  return is_one ? layout->type()->fields() : arrow::FieldVector();
}

/// Takes out the member whose name is `name` in any case. Null if there is none.
Layout TakeMember(arrow::FieldVector& members, const std::string& name) {
  const auto found = std::ranges::find_if(members, [&](const Layout& member) {
    return AsciiEqualsCaseInsensitive(member->name(), name);
  });
  if (found == members.end()) return nullptr;
  Layout taken = *found;
  members.erase(found);
  return taken;
}

Layout ObjectOf(const std::string& name, arrow::FieldVector members) {
  std::ranges::sort(members, {}, &arrow::Field::name);
  return arrow::field(name, arrow::struct_(members));
}

Result<Layout> Unite(const Layout& known, const Layout& added) {
  if (known == nullptr) return added;
  if (known->name() != added->name()) {
    return Status::Invalid(Quoted(known->name()), " is pinned, and other engines would confuse it ",
                           "with ", Quoted(added->name()));
  }
  if (IsVariant(*known)) return added;
  if (IsVariant(*added) || known->type()->Equals(added->type())) return known;
  const arrow::Type::type id = added->type()->id();
  if (id != known->type()->id() || added->type()->num_fields() == 0) {
    return Status::Invalid("another pin needs ", TypeToString(*known), " where this one needs ",
                           TypeToString(*added));
  }
  arrow::FieldVector members = known->type()->fields();
  for (const Layout& member : added->type()->fields()) {
    const Layout other = id == arrow::Type::LIST
                             ? std::exchange(members, {})[0]->WithName(member->name())
                             : TakeMember(members, member->name());
    ARROW_ASSIGN_OR_RAISE(members.emplace_back(), Unite(other, member));
  }
  if (id == arrow::Type::LIST) return arrow::field(known->name(), arrow::list(members[0]));
  return ObjectOf(known->name(), std::move(members));
}

}  // namespace

Result<Layout> WithPin(const Layout& pins, const VariantPath& path, const Layout& type) {
  if (path.empty()) return Status::Invalid("it is the whole Variant; name a path in it");
  if (path.size() > kMostSteps) return Status::Invalid("it has more than ", kMostSteps, " steps");
  Layout pin = type != nullptr ? type : UnshreddedLayout();
  for (size_t i = path.size(); i-- > 0;) {
    const auto* name = std::get_if<std::string>(&path[i]);
    if (name != nullptr && !IsColumnName(*name))
      return Status::Invalid(Describe(Verdict::kAwkwardName));
    pin = name != nullptr ? ObjectOf("", {pin->WithName(*name)})
                          : arrow::field("", arrow::list(pin->WithName("element")));
  }
  ARROW_ASSIGN_OR_RAISE(const Layout all, Unite(pins, pin));
  return all->WithMetadata(arrow::key_value_metadata({kPinnedKey}, {""}));
}

bool IsPinned(const Layout& layout) {
  return layout->HasMetadata() && layout->metadata()->Contains(kPinnedKey);
}

bool HasPins(const arrow::DataType& group, const arrow::Field& pins) {
  if (IsVariant(pins)) return true;
  const auto member_of = [](const arrow::DataType& type, const std::string& name) -> Layout {
    const auto found = std::ranges::find(type.fields(), name, &arrow::Field::name);
    return found == type.fields().end() ? nullptr : *found;
  };
  const Layout typed = member_of(group, "typed_value");
  if (typed == nullptr) return false;
  const arrow::DataType& stored = *typed->type();
  if (pins.type()->num_fields() == 0) return stored.Equals(pins.type());
  if (pins.type()->id() == arrow::Type::LIST) {
    return arrow::is_list(stored.id()) && HasPins(*stored.field(0)->type(), *pins.type()->field(0));
  }
  return stored.id() == arrow::Type::STRUCT &&
         std::ranges::all_of(pins.type()->fields(), [&](const Layout& pin) {
           const Layout member = member_of(stored, pin->name());
           return member != nullptr && HasPins(*member->type(), *pin);
         });
}

PinSampler::PinSampler(Layout pins) : pins_(std::move(pins)) { FindUntyped(*pins_); }

void PinSampler::FindUntyped(const arrow::Field& pin) {
  if (IsVariant(pin)) {
    untyped_.try_emplace(&pin);
    return;
  }
  for (const Layout& member : pin.type()->fields()) FindUntyped(*member);
}

Status PinSampler::Add(const arrow::StructArray& variants) {
  const auto has_enough = [](const auto& entry) { return entry.second.values >= kEnoughValues; };
  if (std::ranges::all_of(untyped_, has_enough)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto metadata, BinaryColumn::Make(variants.field(0)));
  ARROW_ASSIGN_OR_RAISE(const auto values, BinaryColumn::Make(variants.field(1)));
  for (int64_t row = 0; row < variants.length(); ++row) {
    if (variants.IsNull(row)) continue;
    ARROW_ASSIGN_OR_RAISE(const Variant variant, Variant::Make(metadata[row], values[row]));
    ARROW_RETURN_NOT_OK(Follow(*pins_, variant.metadata, variant.value));
  }
  return Status::OK();
}

Status PinSampler::Follow(const arrow::Field& pin, const VariantMetadata& metadata,
                          VariantValue value) {
  if (const auto leaf = untyped_.find(&pin); leaf != untyped_.end()) {
    if (value.type() == VariantType::kNull || leaf->second.values++ >= kEnoughValues) {
      return Status::OK();
    }
    return leaf->second.sampler.Add({metadata, value});
  }
  const arrow::DataType& type = *pin.type();
  if (type.id() == arrow::Type::STRUCT && value.type() == VariantType::kObject) {
    for (const Layout& member : type.fields()) {
      ARROW_ASSIGN_OR_RAISE(const auto found, value.AsContainer().Find(metadata, member->name()));
      if (found) ARROW_RETURN_NOT_OK(Follow(*member, metadata, *found));
    }
  } else if (type.id() == arrow::Type::LIST && value.type() == VariantType::kArray) {
    MemberReader elements(value);
    for (uint32_t i = 0; i < elements.size(); ++i) {
      VariantValue element;
      if (!elements.Read(i, &element)) return elements.WhyMalformed(i);
      ARROW_RETURN_NOT_OK(Follow(*type.field(0), metadata, element));
    }
  }
  return Status::OK();
}

bool PinSampler::lacks_a_type() const {
  return std::ranges::any_of(untyped_, [](const auto& entry) {
    return entry.second.values < kEnoughValues && IsVariant(*entry.second.sampler.Choose());
  });
}

Layout PinSampler::AddTo(const Layout& inferred) const { return Overlay(inferred, pins_); }

Layout PinSampler::Overlay(const Layout& inferred, const Layout& pin) const {
  if (IsVariant(*pin)) {
    const bool is_typed = inferred != nullptr && !IsVariant(*inferred);
    return (is_typed ? inferred : untyped_.at(pin.get()).sampler.Choose())->WithName(pin->name());
  }
  const arrow::DataType& type = *pin->type();
  arrow::FieldVector members = ChildrenOf(inferred, type.id());
  if (type.id() == arrow::Type::LIST) {
    const Layout element = Overlay(members.empty() ? nullptr : members[0], type.field(0));
    return arrow::field(pin->name(), arrow::list(element));
  }
  if (type.id() != arrow::Type::STRUCT) return pin;
  for (const Layout& member : type.fields()) {
    const Layout known = TakeMember(members, member->name());
    const bool is_twin = known != nullptr && known->name() != member->name();
    members.push_back(Overlay(is_twin ? nullptr : known, member));
  }
  return ObjectOf(pin->name(), std::move(members));
}

}  // namespace varlake

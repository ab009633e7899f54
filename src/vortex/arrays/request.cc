#include "varlake/vortex/arrays/request.h"

#include <algorithm>

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

std::string Dotted(const std::string& name, std::string_view more) {
  return name.empty() ? name : std::string(name).append(".").append(more);
}

}  // namespace

const Wanted& Wanted::All() {
  static const Wanted all = [] {
    Wanted wanted;
    wanted.is_all_ = true;
    return wanted;
  }();
  return all;
}

const Wanted& Wanted::Nothing() {
  static const Wanted nothing;
  return nothing;
}

Wanted& Wanted::Enter(const std::optional<std::string>& step) {
  const auto found = std::ranges::find(inner_, step, &Wanted::step_);
  if (found != inner_.end()) return *found;
  inner_.emplace_back().step_ = step;
  return inner_.back();
}

void Wanted::Add(const DType& type, std::span<const std::string> members, const VariantPath& path) {
  if (!members.empty() && type.kind == Kind::kStruct) {
    if (const auto index = FindField(type, members[0])) {
      Enter(members[0]).Add(type.children[*index], members.subspan(1), path);
    }
    return;
  }
  Wanted* reached = this;
  if (members.empty() && type.kind == Kind::kVariant) {
    for (const PathStep& step : path) {
      const auto* name = std::get_if<std::string>(&step);
      reached = &reached->Enter(name != nullptr ? std::optional(*name) : std::nullopt);
    }
  }
  reached->is_all_ = true;
}

const Wanted* Wanted::Member(std::string_view name) const {
  if (is_all_) return &All();
  const auto found = std::ranges::find_if(inner_, [&](const Wanted& w) { return w.step_ == name; });
  return found != inner_.end() ? &*found : nullptr;
}

const Wanted& Wanted::Elements() const {
  if (is_all_) return All();
  const auto found = std::ranges::find_if(inner_, [](const Wanted& w) { return !w.step_; });
  return found != inner_.end() ? *found : Nothing();
}

bool Wanted::IsServedBy(const DType* typed) const {
  return !is_all_ && std::ranges::all_of(inner_, [&](const Wanted& inner) {
    if (typed == nullptr) return false;
    return inner.step_ ? FindField(*typed, *inner.step_).has_value() : typed->kind == Kind::kList;
  });
}

std::string Wanted::Fingerprint() const {
  if (is_all_) return "*";
  std::string text = "(";
  for (const Wanted& inner : inner_) {
    text += inner.step_ ? std::to_string(inner.step_->size()) + ":" + *inner.step_ : "[";
    text += inner.Fingerprint();
  }
  return text + ")";
}

std::optional<Request> Request::ForField(const DType& type, size_t index) const {
  const std::string& field = type.names[index];
  if (role == Role::kGroup) {
    if (field == "typed_value") return ForPart(field, Role::kTypedValue);
    const auto typed = FindField(type, "typed_value");
    if (field == "value" && wanted->IsServedBy(typed ? &type.children[*typed] : nullptr)) {
      return std::nullopt;
    }
    return ForPart(field);
  }
  const Wanted* member = wanted->Member(field);
  if (member == nullptr) return std::nullopt;
  return Request{.wanted = member,
                 .role = role == Role::kTypedValue ? Role::kGroup : role,
                 .name = Dotted(role == Role::kBareTree ? LeafName() : name, field),
                 .shows_layout = shows_layout,
                 .is_fetched = is_fetched};
}

Request Request::ForElements() const {
  return {.wanted = &wanted->Elements(),
          .role = role == Role::kTypedValue ? Role::kGroup : role,
          .name = Dotted(LeafName(), "list.element"),
          .shows_layout = shows_layout,
          .is_fetched = is_fetched};
}

Request Request::ForPart(std::string_view part, Role part_role) const {
  return {.wanted = part_role == Role::kPlain ? &Wanted::All() : wanted,
          .role = part_role,
          .name = Dotted(name, part),
          .as_views = part == "metadata" && !shows_layout,
          .shows_layout = shows_layout,
          .is_fetched = is_fetched};
}

std::string Request::LeafName() const {
  return role == Role::kBareTree ? Dotted(name, "typed_value") : name;
}

bool IsLeaf(const DType& type) {
  return type.kind == Kind::kExtension ||
         (type.children.empty() && type.kind != Kind::kVariant && type.kind != Kind::kStruct);
}

std::vector<std::string> LeafNames(const DType& type, const Request& request) {
  if (IsLeaf(type)) return {request.LeafName()};
  std::vector<std::string> names;
  for (size_t i = 0; i < type.children.size(); ++i) {
    Request child = request.ForElements();
    if (type.kind == Kind::kStruct) child = *request.ForField(type, i);
    if (type.kind == Kind::kMap) child.name = Dotted(child.name, i == 0 ? "key" : "value");
    std::ranges::move(LeafNames(type.children[i], child), std::back_inserter(names));
  }
  return names;
}

std::optional<size_t> FindField(const DType& type, std::string_view name) {
  const auto found = std::ranges::find(type.names, name);
  if (found == type.names.end()) return std::nullopt;
  return found - type.names.begin();
}

}  // namespace varlake::vortex

#include "varlake/hudi/avro_schema.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "varlake/hudi/datum.h"

namespace varlake::hudi {
namespace {

using Kind = AvroType::Kind;
using TypePtr = std::shared_ptr<const AvroType>;

// A few named types that use one another can stand for a huge tree.
constexpr int64_t kMaxTypeCount = 1'000'000;
constexpr int kMaxTypeDepth = 256;

// In the order of Kind.
constexpr std::array<std::string_view, 13> kKindNames = {
    "null",   "boolean", "int",  "long",  "float", "double", "bytes",
    "string", "record",  "enum", "array", "map",   "fixed"};

std::string FullName(const std::string& name, const std::string& space) {
  return space.empty() || name.find('.') != std::string::npos ? name : space + "." + name;
}

class SchemaParser {
 public:
  Result<TypePtr> Parse(const Datum& json, const std::string& space) {
    if (++nesting_ > kMaxTypeDepth) return Status::Invalid("types nest too deeply");
    auto type = json.Is<Datum::Items>() ? ParseUnion(json, space) : ParseOther(json, space);
    --nesting_;
    return type;
  }

 private:
  Result<TypePtr> ParseUnion(const Datum& json, const std::string& space) {
    auto type = std::make_shared<AvroType>(AvroType{.kind = Kind::kUnion});
    for (const Datum& branch : json.items()) {
      if (branch.Is<Datum::Items>()) return Status::Invalid("a union holds a union");
      ARROW_RETURN_NOT_OK(AddChild(branch, space, *type));
    }
    return type;
  }

  Result<TypePtr> ParseOther(const Datum& json, const std::string& space) {
    const bool is_bare = json.Is<std::string>();
    const std::string& name = is_bare ? json.text() : json["type"].text();
    const auto kind = static_cast<Kind>(std::ranges::find(kKindNames, name) - kKindNames.begin());
    if (kind == Kind::kUnion || (is_bare && kind > Kind::kString)) return Lookup(name, space);

    auto type = std::make_shared<AvroType>(AvroType{.kind = kind,
                                                    .logical_type = json["logicalType"].text(),
                                                    .precision = json["precision"].integer(),
                                                    .scale = json["scale"].integer()});
    if (kind == Kind::kArray || kind == Kind::kMap) {
      ARROW_RETURN_NOT_OK(AddChild(json[kind == Kind::kArray ? "items" : "values"], space, *type));
    } else if (kind > Kind::kString) {
      const Datum& own_space = json["namespace"];
      const std::string full_name =
          FullName(json["name"].text(), own_space.is_null() ? space : own_space.text());
      ARROW_RETURN_NOT_OK(ParseNamed(json, full_name, *type));
      named_[full_name] = type;
    }
    return type;
  }

  Status ParseNamed(const Datum& json, const std::string& full_name, AvroType& type) {
    if (type.kind == Kind::kFixed) {
      type.fixed_size = json["size"].integer();
      if (type.fixed_size <= 0 || type.fixed_size > std::numeric_limits<uint16_t>::max()) {
        return Status::Invalid(Quoted(full_name), " has the size ", type.fixed_size);
      }
    } else if (type.kind == Kind::kEnum) {
      for (const Datum& symbol : json["symbols"].items()) type.names.push_back(symbol.text());
    } else {
      if (!json["fields"].Is<Datum::Items>()) {
        return Status::Invalid("the record ", Quoted(full_name), " lacks its fields");
      }
      const size_t dot = full_name.rfind('.');
      const std::string space = dot == std::string::npos ? "" : full_name.substr(0, dot);
      for (const Datum& field : json["fields"].items()) {
        type.names.push_back(field["name"].text());
        if (type.names.back().empty()) return Status::Invalid("a field has no name");
        ARROW_RETURN_NOT_OK(AddChild(field["type"], space, type));
      }
    }
    return Status::OK();
  }

  Status AddChild(const Datum& json, const std::string& space, AvroType& parent) {
    ARROW_ASSIGN_OR_RAISE(auto child, Parse(json, space));
    parent.type_count += child->type_count;
    parent.depth = std::max(parent.depth, child->depth + 1);
    if (parent.type_count > kMaxTypeCount) return Status::Invalid("too many types");
    if (parent.depth > kMaxTypeDepth) return Status::Invalid("types nest too deeply");
    parent.children.push_back(std::move(child));
    return Status::OK();
  }

  // A name is known only once its definition has ended, which rules out recursion.
  Result<TypePtr> Lookup(const std::string& name, const std::string& space) const {
    auto found = named_.find(FullName(name, space));
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) return Status::Invalid("unknown or recursive type ", Quoted(name));
    return found->second;
  }

  std::map<std::string, TypePtr> named_;
  int nesting_ = 0;
};

}  // namespace

int AvroType::NullBranch() const {
  if (kind != Kind::kUnion) return -1;
  const auto branch = std::ranges::find(children, Kind::kNull, &AvroType::kind);
  return branch == children.end() ? -1 : static_cast<int>(branch - children.begin());
}

const AvroType* AvroType::ValueType() const {
  if (kind != Kind::kUnion) return this;
  if (children.size() == 1) return children[0].get();
  if (children.size() == 2 && NullBranch() >= 0) return children[1 - NullBranch()].get();
  return nullptr;
}

Result<TypePtr> ParseAvroSchema(std::string_view json) {
  ARROW_ASSIGN_OR_RAISE(const Datum root, WithContext(ParseJson(json), "Avro schema"));
  return WithContext(SchemaParser().Parse(root, ""), "Avro schema");
}

}  // namespace varlake::hudi

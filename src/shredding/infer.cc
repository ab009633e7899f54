#include "varlake/shredding/infer.h"

#include <arrow/array.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <queue>
#include <set>

#include "varlake/util/binary_column.h"
#include "varlake/util/characters.h"
#include "varlake/util/hash.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/member_reader.h"

namespace varlake {

/// What the sample holds at one path. All elements of an array are one path.
struct PathCounts {
  int64_t present = 0;
  /// By TypeClass().
  std::array<int64_t, static_cast<size_t>(VariantType::kArray) + 1> by_type{};
  int largest_scale = 0;
  int most_whole_digits = 0;
  std::map<std::string, std::unique_ptr<PathCounts>, std::less<>> fields;
  std::unique_ptr<PathCounts> element;
};

namespace {

constexpr int kLeastPercent = 1;
constexpr int kLeastPercentInMap = 90;
constexpr size_t kMaxInferredDepth = 12;
constexpr int64_t kMaxCountedPaths = 50'000;
constexpr uint32_t kMaxCountedElements = 256;

/// An object with more distinct keys than this, most of them absent from most rows, is a map.
constexpr size_t kMapKeys = 64;

/// Types that share one typed column count as one.
VariantType TypeClass(VariantType type) {
  if (IsInteger(type)) return VariantType::kInt64;
  if (IsDecimal(type)) return VariantType::kDecimal16;
  return IsBoolean(type) ? VariantType::kTrue : type;
}

int64_t CountOf(const PathCounts& counts, VariantType type) {
  return counts.by_type[static_cast<size_t>(type)];
}

/// Nulls always go to the residual, so they have no say.
VariantType CommonType(const PathCounts& counts) {
  const auto* most = std::max_element(counts.by_type.begin() + 1, counts.by_type.end());
  return *most == 0 ? VariantType::kNull : static_cast<VariantType>(most - counts.by_type.begin());
}

std::shared_ptr<arrow::DataType> DecimalType(const PathCounts& counts) {
  const int scale = std::min(counts.largest_scale, kMaxDecimalDigits - counts.most_whole_digits);
  return arrow::decimal128(counts.most_whole_digits + scale <= 18 ? 18 : 38, scale);
}

/// Null for the types that Spark cannot read from a typed column.
std::shared_ptr<arrow::DataType> ScalarType(const PathCounts& counts) {
  switch (CommonType(counts)) {
    case VariantType::kTrue:
      return arrow::boolean();
    case VariantType::kInt64:
      return arrow::int64();
    case VariantType::kDecimal16:
      return DecimalType(counts);
    case VariantType::kDouble:
      return arrow::float64();
    case VariantType::kFloat:
      return arrow::float32();
    case VariantType::kString:
      return arrow::utf8();
    case VariantType::kBinary:
      return arrow::binary();
    case VariantType::kDate:
      return arrow::date32();
    case VariantType::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case VariantType::kTimestampNtz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    default:
      return nullptr;
  }
}

bool IsUsedAsMap(const PathCounts& object) {
  if (object.fields.size() <= kMapKeys) return false;
  int64_t members = 0;
  for (const auto& [name, field] : object.fields) members += field->present;
  return members * 2 < CountOf(object, VariantType::kObject) * std::ssize(object.fields);
}

/// The outcome of inference, with its reasons.
struct Choice {
  std::set<const PathCounts*> chosen;
  /// The objects among those that are used as maps.
  std::set<const PathCounts*> maps;
  /// For members of the chosen that are frequent enough: why not, unless they are chosen too.
  std::map<const PathCounts*, Verdict> objections;
};

/// The fields of an object that deserve columns, budget allowing.
std::vector<const PathCounts*> FrequentFields(const PathCounts& object, int64_t sampled,
                                              Choice& choice) {
  int64_t least = std::max<int64_t>((sampled * kLeastPercent + 99) / 100, sampled >= 20 ? 2 : 1);
  if (IsUsedAsMap(object)) {
    least = std::max(least, CountOf(object, VariantType::kObject) * kLeastPercentInMap / 100);
    choice.maps.insert(&object);
  }

  // Engines that ignore case confuse columns whose names differ only in it.
  std::map<std::string, const PathCounts*> by_lowered_name;
  for (const auto& [name, field] : object.fields) {
    if (field->present < least) continue;
    const bool is_usable = IsColumnName(name);
    choice.objections[field.get()] = is_usable ? Verdict::kCaseTwin : Verdict::kAwkwardName;
    if (!is_usable) continue;
    const PathCounts*& best = by_lowered_name[Lowered(name)];
    if (best == nullptr || field->present > best->present) best = field.get();
  }
  std::vector<const PathCounts*> fields;
  fields.reserve(by_lowered_name.size());
  for (const auto& [name, field] : by_lowered_name) fields.push_back(field);
  return fields;
}

Choice SpendBudget(const PathCounts& root) {
  struct Candidate {
    int64_t weight;
    int64_t arrival;
    const PathCounts* counts;
    // Of equal weights the earlier wins, which prefers the shallow.
    bool operator<(const Candidate& other) const {
      return weight != other.weight ? weight < other.weight : arrival > other.arrival;
    }
  };
  std::priority_queue<Candidate> candidates;
  int64_t arrivals = 0;
  Choice choice;
  const auto propose = [&](const PathCounts* counts) {
    candidates.push({counts->present, arrivals++, counts});
    choice.objections[counts] = Verdict::kOverBudget;
  };
  propose(&root);
  while (!candidates.empty() && std::ssize(choice.chosen) <= LayoutSampler::kNodeBudget) {
    const PathCounts& counts = *candidates.top().counts;
    candidates.pop();
    choice.chosen.insert(&counts);
    const VariantType type = CommonType(counts);
    if (type == VariantType::kArray && counts.element != nullptr) {
      propose(counts.element.get());
    } else if (type == VariantType::kObject) {
      for (const PathCounts* field : FrequentFields(counts, root.present, choice)) propose(field);
    }
  }
  return choice;
}

Layout BuildLayout(const std::string& name, const PathCounts& counts,
                   const std::set<const PathCounts*>& chosen) {
  std::shared_ptr<arrow::DataType> type = ScalarType(counts);
  if (chosen.contains(counts.element.get())) {
    type = arrow::list(BuildLayout("element", *counts.element, chosen));
  }
  arrow::FieldVector fields;
  for (const auto& [field_name, field] : counts.fields) {
    if (chosen.contains(field.get())) fields.push_back(BuildLayout(field_name, *field, chosen));
  }
  if (!fields.empty()) type = arrow::struct_(fields);
  return type != nullptr ? arrow::field(name, type) : VariantField(name);
}

Verdict VerdictOnChosen(const PathCounts& counts, const Choice& choice) {
  if (!IsVariant(*BuildLayout("", counts, choice.chosen))) return Verdict::kTyped;
  const VariantType type = CommonType(counts);
  if (type == VariantType::kNull) return Verdict::kOnlyNulls;
  return IsContainer(type) ? Verdict::kNoMembers : Verdict::kTypeWithoutColumn;
}

Verdict VerdictOn(std::span<const PathStep> path, const PathCounts& root, const Choice& choice) {
  const PathCounts* at = &root;
  for (size_t depth = 0; depth < path.size(); ++depth) {
    const auto* name = std::get_if<std::string>(&path[depth]);
    const PathCounts* next = at->element.get();
    if (name != nullptr) next = at->fields.contains(*name) ? at->fields.at(*name).get() : nullptr;
    if (choice.chosen.contains(next)) {
      at = next;
      continue;
    }
    if (depth + 1 != path.size()) return Verdict::kInsideResidual;
    if (choice.objections.contains(next)) return choice.objections.at(next);
    if (depth == kMaxInferredDepth) return Verdict::kTooDeep;
    if (CommonType(*at) != (name != nullptr ? VariantType::kObject : VariantType::kArray)) {
      return Verdict::kOtherContainer;
    }
    return choice.maps.contains(at) ? Verdict::kMapKey : Verdict::kRare;
  }
  return VerdictOnChosen(*at, choice);
}

}  // namespace

std::string Describe(Verdict verdict) {
  switch (verdict) {
    case Verdict::kTyped:
      return "";
    case Verdict::kOnlyNulls:
      return "nothing but null";
    case Verdict::kTypeWithoutColumn:
      return "other engines cannot read a column of its type";
    case Verdict::kNoMembers:
      return "none of its members is shredded";
    case Verdict::kRare:
      return fmt::format("rare: in under {}% of rows, or in just one", kLeastPercent);
    case Verdict::kMapKey:
      return fmt::format("a key of a map, in under {}% of them", kLeastPercentInMap);
    case Verdict::kAwkwardName:
      return "a name that other engines cannot give a column";
    case Verdict::kCaseTwin:
      return "another name differs from it only in case";
    case Verdict::kOverBudget:
      return fmt::format("not among the {} most frequent paths", LayoutSampler::kNodeBudget);
    case Verdict::kTooDeep:
      return fmt::format("more than {} levels deep", kMaxInferredDepth);
    case Verdict::kOtherContainer:
      return "its parent mostly has another type";
    case Verdict::kInsideResidual:
      break;
  }
  return "its parent is not shredded";
}

bool IsColumnName(std::string_view name) {
  return !name.empty() && name.find('\0') == std::string_view::npos;
}

LayoutSampler::LayoutSampler() : root_(std::make_unique<PathCounts>()) {}
LayoutSampler::~LayoutSampler() = default;

Status LayoutSampler::Add(const Variant& variant) {
  return Count(*root_, variant.metadata, variant.value, 0);
}

Status LayoutSampler::Add(const arrow::StructArray& variants, int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(const auto metadata, BinaryColumn::Make(variants.field(0)));
  ARROW_ASSIGN_OR_RAISE(const auto values, BinaryColumn::Make(variants.field(1)));
  const int64_t stride = std::max<int64_t>(1, variants.length() / std::max<int64_t>(1, rows));
  for (int64_t start = 0; start < variants.length(); start += stride) {
    // Not a fixed step, which could see only one of several kinds that take turns.
    const auto row = static_cast<int64_t>(start + HashBytes(BytesOf(start)) % stride);
    if (row >= variants.length() || variants.IsNull(row)) continue;
    ARROW_ASSIGN_OR_RAISE(const Variant variant, Variant::Make(metadata[row], values[row]));
    ARROW_RETURN_NOT_OK(Add(variant));
  }
  return Status::OK();
}

Layout LayoutSampler::Choose() const { return BuildLayout("", *root_, SpendBudget(*root_).chosen); }

std::function<Verdict(std::span<const PathStep>)> LayoutSampler::Explain() const {
  return [this, choice = SpendBudget(*root_)](std::span<const PathStep> path) {
    return VerdictOn(path, *root_, choice);
  };
}

Status LayoutSampler::Count(PathCounts& counts, const VariantMetadata& metadata, VariantValue value,
                            int depth) {
  const VariantType type = value.type();
  ++counts.present;
  ++counts.by_type[static_cast<size_t>(TypeClass(type))];
  if (IsDecimal(type)) {
    const Decimal decimal = value.AsDecimal();
    const int digits = std::min(CountDigits(decimal.unscaled), kMaxDecimalDigits);
    counts.largest_scale = std::max(counts.largest_scale, decimal.scale);
    counts.most_whole_digits = std::max(counts.most_whole_digits, digits - decimal.scale);
  }
  if (!IsContainer(type) || depth == int{kMaxInferredDepth}) return Status::OK();

  MemberReader members(value);
  const bool is_array = type == VariantType::kArray;
  const uint32_t counted =
      is_array ? std::min(members.size(), kMaxCountedElements) : members.size();
  for (uint32_t i = 0; i < counted; ++i) {
    VariantValue member;
    if (!members.Read(i, &member)) return members.WhyMalformed(i);

    std::unique_ptr<PathCounts>* child = &counts.element;
    if (!is_array) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(members.FieldId(i)));
      auto known = counts.fields.find(name);
      if (known == counts.fields.end()) {
        // One endless map must not use up the room that its neighbours need.
        if (paths_ >= kMaxCountedPaths && counts.fields.size() > kMapKeys) continue;
        if (paths_ >= 2 * kMaxCountedPaths) continue;
        known = counts.fields.emplace(name, nullptr).first;
      }
      child = &known->second;
    }
    if (*child == nullptr) {
      *child = std::make_unique<PathCounts>();
      ++paths_;
    }
    ARROW_RETURN_NOT_OK(Count(**child, metadata, member, depth + 1));
  }
  return Status::OK();
}

}  // namespace varlake

#include "varlake/table/write/seen_kinds.h"

#include <arrow/type.h>

#include <algorithm>
#include <functional>

#include "varlake/variant/ddl.h"
#include "varlake/variant/encoding.h"

namespace varlake {
namespace {

using Kind = SeenKinds::Kind;

bool Accepts(const PathColumn& column, const arrow::DataType& type, Kind kind) {
  if (type.id() == arrow::Type::STRING) return kind > Kind::kTimestamp || !DecidesOrder(column);
  if (kind == Kind::kIntegerText) kind = Kind::kInteger;
  if (kind == Kind::kLongIntegerText) kind = Kind::kLongInteger;
  if (kind == Kind::kFractionText) kind = Kind::kFraction;
  switch (type.id()) {
    case arrow::Type::INT64:
      return kind <= Kind::kLongInteger;
    case arrow::Type::DECIMAL128:
      return kind <= Kind::kHugeInteger;
    case arrow::Type::DOUBLE:
      return kind == Kind::kInteger || kind == Kind::kFraction;
    case arrow::Type::BOOL:
      return kind == Kind::kBoolean;
    case arrow::Type::TIMESTAMP:
      return kind == Kind::kTimestamp;
    default:
      return false;
  }
}

std::string_view Describe(Kind kind) {
  constexpr std::array kNames = {"an integer",
                                 "an integer above 2^53",
                                 "an integer beyond 64 bits",
                                 "a number with a fraction",
                                 "a boolean",
                                 "a timestamp in text",
                                 "an integer in text",
                                 "an integer above 2^53 in text",
                                 "a number with a fraction in text",
                                 "text",
                                 "text"};
  return kNames[static_cast<size_t>(kind)];
}

/// Narrowest first.
arrow::DataTypeVector TypesFor(const PathColumn& column) {
  if (!DecidesOrder(column)) return {arrow::int64(), arrow::boolean(), arrow::utf8()};
  return {arrow::int64(),
          arrow::boolean(),
          arrow::float64(),
          arrow::decimal128(kMaxDecimalDigits, 0),
          arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
          arrow::utf8()};
}

}  // namespace

template <typename Predicate>
int64_t SeenKinds::Count(Predicate matches) const {
  int64_t count = 0;
  for (size_t kind = 0; kind < kKinds; ++kind) {
    if (matches(static_cast<Kind>(kind))) count += counts_[kind];
  }
  return count;
}

std::optional<std::string> SeenKinds::Warning(const PathColumn& column) const {
  if (column.in_partition && Kinds().empty()) {
    return "no document has " + column.Describe() + std::string(kAllInDefaultPartition);
  }
  const auto misleads = [](Kind kind) { return kind == Kind::kMisleadingText; };
  if (column.day && Count(misleads) > Count(std::not_fn(misleads))) {
    return column.Describe() +
           " looks like a date such as 20240301, but is read as time since 1970; give it as ISO "
           "8601 text, or partition a new table by the path without day()";
  }
  if (rounded_ == 0) return std::nullopt;
  return column.Describe() + " has more digits than the table keeps in " +
         std::to_string(rounded_) +
         " documents; of two that differ only beyond that, the later wins";
}

std::optional<std::string> SeenKinds::Warning(const PathColumn& column,
                                              const arrow::DataType& type) const {
  const auto misleads = [](Kind kind) { return kind > Kind::kTimestamp && kind != Kind::kText; };
  if (type.id() != arrow::Type::STRING || Count(misleads) <= Count(std::not_fn(misleads))) {
    return std::nullopt;
  }
  return column.Describe() +
         " looks like a number or a time, but its column is a string and is compared byte by "
         "byte; a new table orders numbers and ISO 8601 timestamps by their meaning";
}

void SeenKinds::Merge(const SeenKinds& other) {
  has_remainders_ |= other.has_remainders_;
  rounded_ += other.rounded_;
  for (size_t kind = 0; kind < kKinds; ++kind) {
    const auto& theirs = other.first_[kind];
    if (theirs && (!first_[kind] || theirs < first_[kind])) first_[kind] = theirs;
    counts_[kind] += other.counts_[kind];
  }
}

std::vector<Kind> SeenKinds::Kinds() const {
  std::vector<Kind> kinds;
  for (size_t kind = 0; kind < kKinds; ++kind) {
    if (first_[kind]) kinds.push_back(static_cast<Kind>(kind));
  }
  std::ranges::sort(kinds, {}, [&](Kind kind) { return *first_[static_cast<size_t>(kind)]; });
  return kinds;
}

std::shared_ptr<arrow::DataType> SeenKinds::ChooseType(const PathColumn& column) const {
  const arrow::DataTypeVector candidates = TypesFor(column);
  const std::vector<Kind> kinds = Kinds();
  if (kinds.empty()) return arrow::utf8();
  return *std::ranges::max_element(candidates, {}, [&](const auto& type) {
    return std::ranges::find_if_not(kinds, [&](Kind kind) { return Accepts(column, *type, kind); });
  });
}

std::shared_ptr<arrow::DataType> SeenKinds::UsualType(const PathColumn& column,
                                                      bool is_bigint) const {
  if (Kinds().empty()) return nullptr;
  const auto taken_by = [&](const std::shared_ptr<arrow::DataType>& type) {
    return Count([&](Kind kind) { return Accepts(column, *type, kind); });
  };
  const auto has = [&](Kind number, Kind text) {
    return Count([&](Kind kind) { return kind == number || kind == text; }) != 0;
  };
  auto integers = arrow::decimal128(kMaxDecimalDigits, 0);
  if (is_bigint) {
    const bool outvotes = has(Kind::kFraction, Kind::kFractionText) &&
                          taken_by(arrow::int64()) > taken_by(arrow::float64());
    return outvotes ? integers : nullptr;
  }
  // A tie goes to the first document.
  arrow::DataTypeVector candidates = TypesFor(column);
  candidates.insert(candidates.begin(), ChooseType(column));
  const auto usual = std::ranges::max(candidates, {}, taken_by);
  const bool are_long =
      usual->id() == arrow::Type::INT64 && has(Kind::kLongInteger, Kind::kLongIntegerText);
  return are_long ? integers : usual;
}

std::shared_ptr<arrow::DataType> SeenKinds::Widen(
    const PathColumn& column, const std::shared_ptr<arrow::DataType>& type) const {
  const auto takes_all = [&](const arrow::DataType& candidate) {
    return std::ranges::all_of(Kinds(),
                               [&](Kind kind) { return Accepts(column, candidate, kind); });
  };
  if (type->id() != arrow::Type::INT64 || takes_all(*type)) return type;
  // As a double, the partition value 1 would read 1.0.
  if (DecidesOrder(column) && column.in_partition) return type;
  auto wider = DecidesOrder(column) ? arrow::float64() : arrow::utf8();
  return takes_all(*wider) ? wider : type;
}

Status SeenKinds::Check(const PathColumn& column, const arrow::DataType& type,
                        const std::vector<std::string>& inputs) const {
  for (const Kind kind : Kinds()) {
    if (Accepts(column, type, kind)) continue;
    return Status::Invalid(
        DescribePosition(inputs, *first_[static_cast<size_t>(kind)]), ": ", column.Describe(),
        " is ", Describe(kind), ", but other rows made it a ",
        type.id() == arrow::Type::DECIMAL128 ? "whole-number"
                                             : TypeToString(*arrow::field("", type.GetSharedPtr())),
        " column; give it one type in the input, or declare the column in a new table's schema");
  }
  return Status::OK();
}

}  // namespace varlake

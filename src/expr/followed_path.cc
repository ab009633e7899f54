#include "varlake/expr/followed_path.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

namespace varlake {
namespace {

constexpr const char* kStepsKey = "varlake.followed_steps";

/// Different for different uses. It begins with a byte that no UTF-8 name has.
std::string ColumnName(const ColumnUse& use) {
  std::string name = "\xFF";
  const auto add = [&](char kind, const std::string& text) {
    name.append(std::to_string(text.size())).append(1, kind).append(text);
  };
  for (const std::string& member : use.column) add('.', member);
  for (const PathStep& step : use.path) {
    const auto* field = std::get_if<std::string>(&step);
    add(field != nullptr ? ':' : '[',
        field != nullptr ? *field : std::to_string(std::get<uint32_t>(step)));
  }
  return name;
}

}  // namespace

FollowedPath FollowedPath::Find(const arrow::RecordBatch& stored, const ColumnUse& use) {
  const int index = use.path.empty() ? -1 : stored.schema()->GetFieldIndex(ColumnName(use));
  if (index < 0 || !stored.schema()->field(index)->HasMetadata()) return {};
  return {
      .group = stored.column(index),
      .steps = std::stoul(stored.schema()->field(index)->metadata()->Get(kStepsKey).ValueOr("0"))};
}

std::shared_ptr<arrow::Field> FollowedPath::FieldFor(const ColumnUse& use) const {
  return arrow::field(ColumnName(use), group->type(),
                      arrow::key_value_metadata({kStepsKey}, {std::to_string(steps)}));
}

}  // namespace varlake

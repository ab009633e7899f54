#include "varlake/table/read/partition_filter.h"

#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>

#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/text.h"
#include "varlake/table/read/folder_columns.h"

namespace varlake {
namespace {

/// Of any others, the text in a folder's name may not be all that there is to the value.
bool IsSpelledWhole(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  return id == arrow::Type::STRING || id == arrow::Type::INT32 || id == arrow::Type::INT64 ||
         id == arrow::Type::BOOL || id == arrow::Type::DATE32;
}

ValueRange Only(const std::shared_ptr<arrow::Scalar>& value) {
  return {.min = value, .max = value, .none_null = true};
}

/// It has NULL, the empty string, and a string that happens to be its name.
ValueRange RangeOfDefaultPartition(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRING) return {.all_null = true};
  const std::string name = hudi::EscapePartitionValue("");
  return {.min = arrow::MakeScalar(std::string()),
          .max = arrow::MakeScalar(name),
          .may_hold = [name](std::string_view text) { return text.empty() || text == name; }};
}

class PartitionStatistics : public Statistics {
 public:
  /// `columns` are those that the folders' names can be trusted for.
  PartitionStatistics(const std::string& partition, const arrow::FieldVector& columns) {
    FolderValues values;
    for (const std::string_view folder : hudi::Split(partition, '/'))
      AddFolderValue(folder, values);
    for (const auto& column : columns) {
      ValueRange& range = ranges_[column->name()];
      const auto text = values.find(column->name());
      if (column->name() == hudi::kPartitionPathColumn) {
        range = Only(arrow::MakeScalar(partition));
      } else if (text == values.end()) {
        continue;
      } else if (!text->second) {
        range = RangeOfDefaultPartition(*column->type());
      } else if (const auto value = arrow::Scalar::Parse(column->type(), *text->second);
                 value.ok()) {
        range = Only(*value);
      }
    }
  }

  ValueRange RangeOf(const ColumnUse& use) const override {
    const auto found = ranges_.find(use.column[0]);
    return found != ranges_.end() ? found->second : ValueRange();
  }

 private:
  std::map<std::string, ValueRange> ranges_;
};

/// Those of the filter's columns that have one value in each partition.
arrow::FieldVector ColumnsInNames(const Snapshot& table, const Expression& filter) {
  const hudi::TableConfig& config = table.config();
  std::vector<ColumnUse> uses;
  filter.CollectUses(uses);
  const auto if_used = [&](const std::string& name) {
    const auto names_it = [&](const ColumnUse& use) { return use.column[0] == name; };
    return std::ranges::any_of(uses, names_it) ? table.schema->GetFieldByName(name) : nullptr;
  };
  arrow::FieldVector columns;
  if (config.partition_fields.empty()) return columns;
  // How another engine derives its folders from rows is up to settings that it need not store.
  if (config.WasCreatedByVarlake()) {
    for (const std::string& name : config.partition_fields) {
      const auto column = if_used(name);
      if (column != nullptr && IsSpelledWhole(*column->type())) columns.push_back(column);
    }
  }
  const auto path = if_used(std::string(hudi::kPartitionPathColumn));
  if (path != nullptr && config.populates_meta_fields) columns.push_back(path);
  return columns;
}

}  // namespace

std::vector<bool> SlicesThatMayMatch(const Snapshot& table, const Expression& filter) {
  const arrow::FieldVector columns = ColumnsInNames(table, filter);
  std::vector<bool> may_match(table.slices.size(), true);
  for (size_t i = 0; i < may_match.size() && !columns.empty(); ++i) {
    const std::string& partition = table.slices[i].partition;
    may_match[i] = i != 0 && partition == table.slices[i - 1].partition
                       ? bool{may_match[i - 1]}
                       : MayMatch(filter, PartitionStatistics(partition, columns));
  }
  return may_match;
}

}  // namespace varlake

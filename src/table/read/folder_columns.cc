#include "varlake/table/read/folder_columns.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/iterator.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <charconv>

#include "varlake/hudi/partition.h"
#include "varlake/lazy_encodings.h"

namespace varlake {
namespace {

using Constants = std::map<std::string, std::shared_ptr<arrow::Scalar>>;

bool IsUsualInteger(const std::string& text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text;
}

ValueRange RangeAmong(const Constants& constants, const Statistics& stored, const ColumnUse& use) {
  const auto constant = constants.find(use.column[0]);
  if (constant == constants.end()) return stored.RangeOf(use);
  return {.min = constant->second, .max = constant->second, .none_null = true};
}

class StatisticsWithConstants : public Statistics {
 public:
  StatisticsWithConstants(std::unique_ptr<Statistics> stored, Constants constants)
      : stored_(std::move(stored)), constants_(std::move(constants)) {}

  ValueRange RangeOf(const ColumnUse& use) const override {
    return RangeAmong(constants_, *stored_, use);
  }

 private:
  std::unique_ptr<Statistics> stored_;
  Constants constants_;
};

class BatchesWithConstants : public StoredBatchReader {
 public:
  BatchesWithConstants(std::unique_ptr<StoredBatchReader> stored, Constants constants)
      : stored_(std::move(stored)), constants_(std::move(constants)) {}

  Result<StoredBatch> Next() override {
    ARROW_ASSIGN_OR_RAISE(StoredBatch batch, stored_->Next());
    for (const auto& [name, value] : constants_) {
      ARROW_ASSIGN_OR_RAISE(auto column,
                            lazy::Constant(value->type, value, batch.flat->num_rows()));
      batch.encoded.push_back({{.column = {name}}, std::move(column)});
    }
    return batch;
  }

  void WillRead(const std::vector<bool>& batches) override { stored_->WillRead(batches); }
  Status Skip() override { return stored_->Skip(); }

 private:
  std::unique_ptr<StoredBatchReader> stored_;
  Constants constants_;
};

class RowsWithConstants : public RowGroup {
 public:
  RowsWithConstants(RowGroupPtr rows, Constants constants)
      : rows_(std::move(rows)), constants_(std::move(constants)) {}

  const std::string& file_name() const override { return rows_->file_name(); }
  int64_t first_row() const override { return rows_->first_row(); }
  int64_t num_rows() const override { return rows_->num_rows(); }
  int64_t BatchRows(std::span<const ColumnUse> uses) const override {
    return rows_->BatchRows(uses);
  }

  ValueRange RangeOf(const ColumnUse& use) const override {
    return RangeAmong(constants_, *rows_, use);
  }

  std::unique_ptr<Statistics> StatisticsOfPart(int64_t offset, int64_t length) const override {
    auto stored = rows_->StatisticsOfPart(offset, length);
    if (stored == nullptr) return nullptr;
    return std::make_unique<StatisticsWithConstants>(std::move(stored), constants_);
  }

  Result<std::unique_ptr<StoredBatchReader>> ReadEncoded(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    ARROW_ASSIGN_OR_RAISE(auto stored, rows_->ReadEncoded(uses, batch_rows));
    return std::make_unique<BatchesWithConstants>(std::move(stored), constants_);
  }

  Result<std::shared_ptr<arrow::RecordBatchReader>> Read(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    Constants used;
    for (const ColumnUse& use : uses) {
      if (const auto found = constants_.find(use.column[0]); found != constants_.end())
        used.insert(*found);
    }
    ARROW_ASSIGN_OR_RAISE(const auto stored, rows_->Read(uses, batch_rows));
    const auto next = [stored, used]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
      ARROW_ASSIGN_OR_RAISE(auto batch, stored->Next());
      if (batch == nullptr) return batch;
      for (const auto& [name, value] : used) {
        ARROW_ASSIGN_OR_RAISE(const auto column,
                              arrow::MakeArrayFromScalar(*value, batch->num_rows()));
        ARROW_ASSIGN_OR_RAISE(batch, batch->AddColumn(batch->num_columns(), name, column));
      }
      return batch;
    };
    return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next),
                                                      stored->schema());
  }

 private:
  RowGroupPtr rows_;
  Constants constants_;
};

}  // namespace

void AddFolderValue(std::string_view folder_name, FolderValues& values) {
  const size_t equals = folder_name.find('=');
  if (equals == 0 || equals == std::string_view::npos) return;
  const std::string_view value = folder_name.substr(equals + 1);
  const bool is_null = value == hudi::EscapePartitionValue("");
  values[arrow::util::UriUnescape(folder_name.substr(0, equals))] =
      is_null ? std::nullopt : std::optional(arrow::util::UriUnescape(value));
}

arrow::FieldVector FolderColumns(const std::vector<FolderValues>& files,
                                 const arrow::Schema& stored) {
  std::map<std::string, bool> is_text;
  for (const FolderValues& values : files) {
    for (const auto& [name, value] : values) {
      if (stored.GetFieldIndex(name) < 0) is_text[name] |= value && !IsUsualInteger(*value);
    }
  }
  arrow::FieldVector columns;
  for (const auto& [name, text] : is_text) {
    columns.push_back(arrow::field(name, text ? arrow::utf8() : arrow::int64()));
  }
  return columns;
}

Result<std::vector<RowGroupPtr>> WithFolderColumns(std::vector<RowGroupPtr> row_groups,
                                                   const arrow::FieldVector& columns,
                                                   const FolderValues& values) {
  // A NULL needs no constant: a column that a file lacks reads as NULL.
  Constants constants;
  for (const auto& column : columns) {
    const auto value = values.find(column->name());
    if (value == values.end() || !value->second) continue;
    if (column->type()->id() == arrow::Type::TIMESTAMP &&
        !static_cast<const arrow::TimestampType&>(*column->type()).timezone().empty()) {
      return UsageError("the folder column ", Quoted(column->name()), " does not say its time ",
                        "zone; read it as a string or timestamp_ntz, and cast that");
    }
    ARROW_ASSIGN_OR_RAISE(constants[column->name()],
                          arrow::Scalar::Parse(column->type(), *value->second));
  }
  if (constants.empty()) return row_groups;
  for (RowGroupPtr& rows : row_groups) rows = std::make_shared<RowsWithConstants>(rows, constants);
  return row_groups;
}

}  // namespace varlake

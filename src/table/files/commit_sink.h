#pragma once

#include <arrow/io/interfaces.h>

#include <memory>
#include <string>

#include "varlake/table/files/hudi_sinks.h"

namespace varlake {

/// What the base files and logs of a commit share.
class CommitSink : public FileSink {
 public:
  /// `name_in_rows` is the value of _hoodie_file_name.
  CommitSink(const CommitTarget& target, hudi::WriteStat stat, std::string name_in_rows)
      : target_(target), stat_(std::move(stat)), name_in_rows_(std::move(name_in_rows)) {}

  Status Create(const std::string& name) {
    stat_.path = JoinPath(stat_.partition, name);
    return target_.transaction->CreateFile(stat_.partition, name).Value(&file_);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Complete(std::shared_ptr<arrow::RecordBatch> rows,
                                                       int32_t row_group,
                                                       int64_t first_row) const override {
    return AddMetaColumns(*rows, *target_.schema,
                          {.instant = target_.transaction->instant_time(),
                           .task = target_.first_task + row_group,
                           .first_row = first_row,
                           .partition = stat_.partition,
                           .file_name = name_in_rows_});
  }

 protected:
  Status Close() {
    ARROW_ASSIGN_OR_RAISE(stat_.file_size, file_->Tell());
    ARROW_RETURN_NOT_OK(target_.transaction->CloseLater(file_));
    stat_.num_writes = stat_.num_inserts + stat_.num_updates;
    target_.transaction->AddStat(stat_);
    return Status::OK();
  }

  const CommitTarget& target_;
  hudi::WriteStat stat_;
  std::shared_ptr<arrow::io::OutputStream> file_;

 private:
  const std::string name_in_rows_;
};

}  // namespace varlake

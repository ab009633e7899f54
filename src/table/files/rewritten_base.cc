#include <arrow/io/interfaces.h>

#include "varlake/hudi/file_name.h"
#include "varlake/table/files/stored_rows.h"

namespace varlake {
namespace {

class RewrittenBaseSink : public FileSink {
 public:
  RewrittenBaseSink(const CommitTarget& target, hudi::WriteStat stat,
                    std::function<Status(hudi::WriteStat&)> on_finish)
      : target_(target),
        stat_(std::move(stat)),
        on_finish_(std::move(on_finish)),
        name_(hudi::BaseFileName{.file_id = stat_.file_id,
                                 .instant_time = target.transaction->instant_time(),
                                 .format = target.base_format}
                  .ToString()) {}

  FileFormat format() const override { return static_cast<FileFormat>(target_.base_format); }

  Status Create() {
    stat_.path = JoinPath(stat_.partition, name_);
    stat_.num_writes = 0;
    return target_.transaction->CreateFile(stat_.partition, name_).Value(&file_);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Complete(std::shared_ptr<arrow::RecordBatch> rows,
                                                       int32_t row_group,
                                                       int64_t first_row) const override {
    return AddMetaColumns(*rows, *target_.schema,
                          {.instant = target_.transaction->instant_time(),
                           .task = row_group,
                           .first_row = first_row,
                           .partition = stat_.partition,
                           .file_name = name_});
  }

  Status Append(const PlannedFile& plan, const EncodedRows& row_group, int64_t rows) override {
    stat_.num_writes += rows;
    if (!writer_) writer_ = plan.NewWriter(file_);
    return writer_->Append(row_group);
  }

  Status Finish() override {
    if (!writer_) return Status::Invalid(stat_.path, " was finished without a plan");
    ARROW_RETURN_NOT_OK(writer_->Finish());
    ARROW_ASSIGN_OR_RAISE(stat_.file_size, file_->Tell());
    ARROW_RETURN_NOT_OK(file_->Close());
    if (on_finish_) ARROW_RETURN_NOT_OK(on_finish_(stat_));
    target_.transaction->AddStat(stat_);
    return Status::OK();
  }

 private:
  const CommitTarget& target_;
  hudi::WriteStat stat_;
  std::function<Status(hudi::WriteStat&)> on_finish_;
  const std::string name_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  std::unique_ptr<FileWriter> writer_;
};

}  // namespace

Result<std::unique_ptr<FileSink>> OpenRewrittenBaseFile(
    const CommitTarget& target, hudi::WriteStat stat,
    std::function<Status(hudi::WriteStat&)> on_finish) {
  auto sink = std::make_unique<RewrittenBaseSink>(target, std::move(stat), std::move(on_finish));
  ARROW_RETURN_NOT_OK(sink->Create());
  return sink;
}

hudi::WriteStat StatOfSuccessor(const hudi::FileSlice& slice) {
  return {.partition = slice.partition,
          .file_id = slice.file_id,
          .previous_commit = slice.base_instant_time,
          .previous_base_file = slice.base_file ? slice.base_file->name : ""};
}

}  // namespace varlake

#include "varlake/hudi/file_name.h"
#include "varlake/table/files/commit_sink.h"
#include "varlake/table/files/stored_rows.h"

namespace varlake {
namespace {

class RewrittenBaseSink : public CommitSink {
 public:
  RewrittenBaseSink(const CommitTarget& target, hudi::WriteStat stat, std::string name,
                    std::function<Status(hudi::WriteStat&)> on_finish)
      : CommitSink(target, std::move(stat), std::move(name)), on_finish_(std::move(on_finish)) {
    stat_.num_writes = 0;
  }

  FileFormat format() const override { return static_cast<FileFormat>(target_.base_format); }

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
  std::function<Status(hudi::WriteStat&)> on_finish_;
  std::unique_ptr<FileWriter> writer_;
};

}  // namespace

Result<std::unique_ptr<FileSink>> OpenRewrittenBaseFile(
    const CommitTarget& target, hudi::WriteStat stat,
    std::function<Status(hudi::WriteStat&)> on_finish) {
  const std::string name = hudi::BaseFileName{.file_id = stat.file_id,
                                              .instant_time = target.transaction->instant_time(),
                                              .format = target.base_format}
                               .ToString();
  auto sink =
      std::make_unique<RewrittenBaseSink>(target, std::move(stat), name, std::move(on_finish));
  ARROW_RETURN_NOT_OK(sink->Create(name));
  return sink;
}

hudi::WriteStat StatOfSuccessor(const hudi::FileSlice& slice) {
  return {.partition = slice.partition,
          .file_id = slice.file_id,
          .previous_commit = slice.base_instant_time,
          .previous_base_file = slice.base_file ? slice.base_file->name : ""};
}

}  // namespace varlake

#include "varlake/table/files/file_format.h"

#include "varlake/parquet/writer.h"
#include "varlake/vortex/write/writer.h"

namespace varlake {
namespace {

/// They compress less, but fewer rows come with each.
constexpr int64_t kSmallPageBytes = int64_t{16} << 10;

/// The layers of the formats know nothing of each other, but their writers have one shape.
template <typename Plan, typename FormatEncoder, typename Encoded, typename FormatWriter>
class PlannedAs final : public PlannedFile {
 public:
  explicit PlannedAs(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {}

  std::unique_ptr<RowEncoder> NewEncoder() const override {
    return std::make_unique<Encoder>(plan_);
  }
  std::unique_ptr<FileWriter> NewWriter(
      std::shared_ptr<arrow::io::OutputStream> sink) const override {
    return std::make_unique<Writer>(plan_, std::move(sink));
  }

 private:
  struct Rows final : EncodedRows {
    std::shared_ptr<const Encoded> encoded;
  };

  struct Encoder final : RowEncoder {
    explicit Encoder(std::shared_ptr<const Plan> plan) : encoder(std::move(plan)) {}

    Status Append(const arrow::RecordBatch& batch) override { return encoder.Append(batch); }
    Result<std::shared_ptr<const EncodedRows>> Finish() override {
      auto rows = std::make_shared<Rows>();
      ARROW_ASSIGN_OR_RAISE(rows->encoded, encoder.Finish());
      return rows;
    }

    FormatEncoder encoder;
  };

  struct Writer final : FileWriter {
    Writer(std::shared_ptr<const Plan> plan, std::shared_ptr<arrow::io::OutputStream> sink)
        : writer(std::move(plan), std::move(sink)) {}

    Status Append(const EncodedRows& row_group) override {
      return writer.Append(*static_cast<const Rows&>(row_group).encoded);
    }
    Status Finish() override { return writer.Finish(); }

    FormatWriter writer;
  };

  std::shared_ptr<const Plan> plan_;
};

using PlannedParquet = PlannedAs<FilePlan, RowGroupEncoder, EncodedRowGroup, ParquetWriter>;
using PlannedVortex =
    PlannedAs<vortex::FilePlan, vortex::RowGroupEncoder, vortex::EncodedRowGroup, vortex::Writer>;

}  // namespace

Result<std::unique_ptr<PlannedFile>> PlanFile(FileFormat format,
                                              std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts, const ExpectedReads& reads) {
  if (format == FileFormat::kVortex) {
    ARROW_ASSIGN_OR_RAISE(auto plan, vortex::PlanFile(std::move(schema), std::move(layouts)));
    return std::make_unique<PlannedVortex>(std::move(plan));
  }
  ParquetTuning tuning{.searched_columns = reads.key_columns};
  if (reads.narrow_ranges) tuning.page_bytes = kSmallPageBytes;
  ARROW_ASSIGN_OR_RAISE(auto plan,
                        PlanParquetFile(std::move(schema), std::move(layouts), std::move(tuning)));
  return std::make_unique<PlannedParquet>(std::move(plan));
}

}  // namespace varlake

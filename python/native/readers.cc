#include <arrow/record_batch.h>

#include "capsules.h"
#include "exact_numbers.h"
#include "varlake/util/parallel.h"

namespace varlake::python {
namespace {

using Source = std::shared_ptr<arrow::RecordBatchReader>;

/// A scan or change feed that starts with the first batch asked for, since consumers of the stream
/// protocol often open a stream only to see its schema.
class Reader : public arrow::RecordBatchReader {
 public:
  Reader(std::shared_ptr<arrow::Schema> schema, std::function<Result<Source>()> open,
         std::vector<int> exact_columns = {})
      : schema_(std::move(schema)),
        open_(std::move(open)),
        exact_columns_(std::move(exact_columns)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const StopScope scope(stop_.get_token());
    const std::scoped_lock lock(mutex_);
    if (error_.ok()) error_ = CatchExceptions([&] { return Read(*batch); });
    return error_;
  }

  /// Ends a read that is under way, also one by a consumer of the exported stream.
  void Stop() { stop_.request_stop(); }

  /// Stops the threads that read ahead.
  Status Close() override {
    Stop();
    const std::scoped_lock lock(mutex_);
    return source_ != nullptr ? source_->Close() : Status::OK();
  }

  /// Null before the first read, and for another kind of source.
  template <typename Kind>
  std::shared_ptr<Kind> source() const {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    return std::dynamic_pointer_cast<Kind>(source_);
  }

  /// A consumer of the exported stream has only this error's text.
  Status error() const {
    const std::scoped_lock lock(mutex_);
    return error_.IsCancelled() ? Status::OK() : error_;
  }

  /// The same query, from its start.
  std::shared_ptr<Reader> Again() const {
    return std::make_shared<Reader>(schema_, open_, exact_columns_);
  }

 private:
  Status Read(std::shared_ptr<arrow::RecordBatch>& batch) {
    if (source_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(source_, open_());
      if (!source_->schema()->Equals(*schema_)) {
        return Status::Invalid("the columns have changed since this scan was made; make it again");
      }
    }
    ARROW_RETURN_NOT_OK(source_->ReadNext(&batch));
    if (batch == nullptr) return Status::OK();
    for (const int index : exact_columns_) {
      ARROW_ASSIGN_OR_RAISE(const auto exact, WithExactNumbers(batch->column(index)));
      ARROW_ASSIGN_OR_RAISE(batch, batch->SetColumn(index, schema_->field(index), exact));
    }
    return Status::OK();
  }

  const std::shared_ptr<arrow::Schema> schema_;
  const std::function<Result<Source>()> open_;
  const std::vector<int> exact_columns_;
  std::stop_source stop_;

  mutable std::mutex mutex_;
  Source source_;
  Status error_;
};

/// Python's handle. An exported stream shares the reader, and may outlive this without the GIL.
struct Handle {
  std::shared_ptr<Reader> reader;
};

Handle PlanScan(const std::vector<std::string>& sources, const NamedValues& keywords,
                std::vector<int> exact_columns) {
  const auto options = Parse<ScanOptions>(keywords);
  ScanOptions no_rows = options;
  no_rows.limit = std::min<int64_t>(options.limit.value_or(0), 0);
  no_rows.resources.threads = 1;
  auto schema = WithoutGil([&] { return Scan(sources, no_rows); })->schema();
  const auto open = [sources, options]() -> Result<Source> { return Scan(sources, options); };
  return {std::make_shared<Reader>(std::move(schema), open, std::move(exact_columns))};
}

Handle PlanChanges(const std::string& table, const NamedValues& keywords) {
  const auto open = [table, options = Parse<ChangesOptions>(keywords)]() -> Result<Source> {
    return Changes(table, options);
  };
  auto schema = WithoutGil([&]() -> Result<std::shared_ptr<arrow::Schema>> {
    ARROW_ASSIGN_OR_RAISE(const Source trial, open());
    return trial->schema();
  });
  return {std::make_shared<Reader>(std::move(schema), open)};
}

nb::dict StatisticsOf(const Handle& handle) {
  const auto scan = handle.reader->source<ScanReader>();
  const ScanStatistics statistics = scan != nullptr ? scan->statistics() : ScanStatistics();
  const auto count = [](ScanStatistics::Count of) { return nb::make_tuple(of.read, of.total); };
  nb::dict leaves;
  for (const auto& [path, bytes] : statistics.column_bytes) leaves[Text(path)] = bytes;
  nb::dict result;
  result["files"] = count(statistics.files);
  result["row_groups"] = count(statistics.row_groups);
  result["columns"] = count(statistics.columns);
  result["bytes"] = count(statistics.bytes);
  result["rows"] = statistics.rows;
  result["leaf_columns"] = leaves;
  return result;
}

nb::list WarningsOf(const Handle& handle) {
  const auto scan = handle.reader->source<ScanReader>();
  if (scan == nullptr) return {};
  return Texts(WithoutGil([&] { return Result<std::vector<std::string>>(scan->warnings()); }));
}

void SaveCursor(const Handle& handle) {
  const auto changes = handle.reader->source<ChangeReader>();
  if (changes == nullptr) Raise(UsageError("read the changes before saving the cursor"));
  WithoutGil([&] { return changes->SaveCursor(); });
}

}  // namespace

void BindReaders(nb::module_& module) {
  nb::class_<Handle>(module, "Reader")
      .def("__arrow_c_schema__", [](Handle& it) { return ExportSchema(*it.reader->schema()); })
      .def("export", [](Handle& it) { return ExportStream(it.reader); })
      .def("next",
           [](Handle& it) -> nb::object {
             const auto batch = WithoutGil([&] { return it.reader->Next(); });
             return batch != nullptr ? nb::object(ExportBatch(*batch)) : nb::none();
           })
      .def("again", [](Handle& it) { return Handle{it.reader->Again()}; })
      .def("stop", [](Handle& it) { it.reader->Stop(); })
      .def("close", [](Handle& it) { WithoutGil([&] { return it.reader->Close(); }); })
      .def("check", [](Handle& it) { WithoutGil([&] { return it.reader->error(); }); })
      .def("warnings", WarningsOf)
      .def("statistics", StatisticsOf)
      .def("save_cursor", SaveCursor);
  module.def("scan", PlanScan);
  module.def("changes", PlanChanges);
}

}  // namespace varlake::python

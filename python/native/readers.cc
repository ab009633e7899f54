#include <arrow/record_batch.h>

#include "capsules.h"
#include "sql_variants.h"
#include "text_forms.h"
#include "varlake/table/read/dictionary_scan.h"
#include "varlake/util/parallel.h"

namespace varlake::python {
namespace {

using Source = std::shared_ptr<arrow::RecordBatchReader>;

/// A scan or change feed that starts with the first batch asked for, since consumers of the stream
/// protocol often open a stream only to see its schema.
class Reader : public arrow::RecordBatchReader {
 public:
  struct Plan {
    /// That of the source.
    std::shared_ptr<arrow::Schema> schema;
    std::function<Result<Source>()> open;
    std::vector<int> sql_variants;
    StorageOptions storage = CurrentStorageOptions();
  };

  explicit Reader(Plan plan) : plan_(std::move(plan)), schema_(plan_.schema) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const StopScope scope(stop_.get_token());
    const std::scoped_lock lock(mutex_);
    if (error_.ok()) error_ = CatchExceptions([&] { return Read(*batch); });
    return error_;
  }

  /// Starts the source, and takes the form of each text column from its first batch. Only before
  /// the reader is shared. An error waits for the first read, which may never come.
  void AdoptDictionaries() {
    const StopScope scope(stop_.get_token());
    const std::scoped_lock lock(mutex_);
    error_ = CatchExceptions([&] { return ReadSource(first_); });
    if (first_ == nullptr) return;
    arrow::FieldVector fields;
    for (int i = 0; i < first_->num_columns(); ++i) {
      fields.push_back(schema_->field(i)->WithType(first_->column(i)->type()));
    }
    schema_ = arrow::schema(fields);
  }

  /// Shows a column of Variants as the plain struct that stores it. Only before the reader is
  /// shared.
  void Unmark(size_t column) {
    arrow::FieldVector fields = schema_->fields();
    fields.at(column) = fields.at(column)->RemoveMetadata();
    schema_ = arrow::schema(fields);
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

  const StorageOptions& storage_options() const { return plan_.storage; }

  /// The same query, from its start.
  std::shared_ptr<Reader> Again() const {
    auto again = std::make_shared<Reader>(plan_);
    again->schema_ = schema_;
    return again;
  }

 private:
  Status ReadSource(std::shared_ptr<arrow::RecordBatch>& batch) {
    if (source_ == nullptr) {
      const StorageScope storage(plan_.storage);
      ARROW_ASSIGN_OR_RAISE(source_, plan_.open());
      if (!source_->schema()->Equals(*plan_.schema)) {
        return Status::Invalid("the columns have changed since this scan was made; make it again");
      }
    }
    return source_->ReadNext(&batch);
  }

  Status Read(std::shared_ptr<arrow::RecordBatch>& batch) {
    batch = std::exchange(first_, nullptr);
    if (batch == nullptr) ARROW_RETURN_NOT_OK(ReadSource(batch));
    if (batch == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(batch, WithTextAsIn(schema_, *batch));
    for (const int index : plan_.sql_variants) {
      ARROW_ASSIGN_OR_RAISE(const auto values, ForSql(batch->column(index)));
      ARROW_ASSIGN_OR_RAISE(batch, batch->SetColumn(index, schema_->field(index), values));
    }
    return Status::OK();
  }

  const Plan plan_;
  std::shared_ptr<arrow::Schema> schema_;
  std::stop_source stop_;

  mutable std::mutex mutex_;
  Source source_;
  std::shared_ptr<arrow::RecordBatch> first_;
  Status error_;
};

/// Python's handle. An exported stream shares the reader, and may outlive this without the GIL.
struct Handle {
  std::shared_ptr<Reader> reader;
};

template <auto kScan>
Handle PlanScan(const std::vector<std::string>& sources, const NamedValues& keywords,
                std::vector<int> sql_variants) {
  const StorageScope storage(StorageIn(keywords));
  const auto options = Parse<ScanOptions>(keywords);
  ScanOptions no_rows = options;
  no_rows.limit = std::min<int64_t>(options.limit.value_or(0), 0);
  auto schema = WithoutGil([&] { return Scan(sources, no_rows); })->schema();
  const auto open = [sources, options]() -> Result<Source> { return kScan(sources, options); };
  return {std::make_shared<Reader>(Reader::Plan{std::move(schema), open, std::move(sql_variants)})};
}

Handle PlanChanges(const std::string& table, const NamedValues& keywords) {
  const StorageScope storage(StorageIn(keywords));
  const auto open = [table, options = Parse<ChangesOptions>(keywords)]() -> Result<Source> {
    return Changes(table, options);
  };
  auto schema = WithoutGil([&]() -> Result<std::shared_ptr<arrow::Schema>> {
    ARROW_ASSIGN_OR_RAISE(const Source trial, open());
    return trial->schema();
  });
  return {std::make_shared<Reader>(Reader::Plan{std::move(schema), open})};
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
  const StorageScope storage(handle.reader->storage_options());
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
      .def(
          "adopt_dictionaries", [](Handle& it) { it.reader->AdoptDictionaries(); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("unmark", [](Handle& it, size_t column) { it.reader->Unmark(column); })
      .def("stop", [](Handle& it) { it.reader->Stop(); })
      .def("close", [](Handle& it) { WithoutGil([&] { return it.reader->Close(); }); })
      .def("check", [](Handle& it) { WithoutGil([&] { return it.reader->error(); }); })
      .def("warnings", WarningsOf)
      .def("statistics", StatisticsOf)
      .def("save_cursor", SaveCursor);
  module.def("scan", PlanScan<Scan>);
  module.def("scan_for_sql", PlanScan<ScanKeepingDictionaries>);
  module.def("changes", PlanChanges);
}

}  // namespace varlake::python

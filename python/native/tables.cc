#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "capsules.h"

namespace varlake::python {
namespace {

using Strings = std::vector<std::string>;

nb::object InstantOf(const std::string& instant) {
  return instant.empty() ? nb::none() : nb::object(Text(instant));
}

// Each of these gives the fields of its namesake in varlake/summaries.py.

nb::dict FieldsOf(const WriteSummary& summary) {
  nb::dict fields;
  fields["read"] = summary.read;
  fields["replaced"] = summary.replaced;
  fields["inserted"] = summary.inserted;
  fields["updated"] = summary.updated;
  fields["deleted"] = summary.deleted;
  fields["stale"] = summary.stale;
  fields["skipped"] = summary.skipped;
  fields["rejected"] = summary.rejected;
  fields["input_bytes"] = summary.input_bytes;
  fields["instant"] = InstantOf(summary.instant);
  fields["created_table"] = summary.created_table;
  fields["warnings"] = Texts(summary.warnings);
  return fields;
}

nb::dict FieldsOf(const RewriteSummary& summary) {
  nb::dict fields;
  fields["rows"] = summary.rows;
  fields["files_read"] = summary.files_read;
  fields["bytes_read"] = summary.bytes_read;
  fields["files_written"] = summary.files_written;
  fields["bytes_written"] = summary.bytes_written;
  fields["instant"] = InstantOf(summary.instant);
  fields["warnings"] = Texts(summary.warnings);
  return fields;
}

nb::dict FieldsOf(const CleanSummary& summary) {
  nb::dict removed;
  for (const auto& [path, bytes] : summary.removed) removed[Text(path)] = bytes;
  nb::dict fields;
  fields["removed"] = removed;
  fields["retained_from"] = InstantOf(summary.retained_from);
  fields["instant"] = InstantOf(summary.instant);
  fields["archived_instants"] = summary.archived_instants;
  return fields;
}

nb::dict FieldsOf(const ConvertSummary& summary) {
  nb::dict fields;
  fields["rows"] = summary.rows;
  fields["warnings"] = Texts(summary.warnings);
  return fields;
}

nb::dict FieldsOf(const VerifyReport& report) {
  nb::list problems;
  for (const auto& [check, message] : report.problems) {
    problems.append(nb::make_tuple(Text(check), Text(message)));
  }
  nb::dict fields;
  fields["problems"] = problems;
  fields["warnings"] = Texts(report.warnings);
  fields["instants"] = report.instants;
  fields["files"] = report.files;
  fields["rows"] = report.rows;
  fields["variants"] = report.variants;
  fields["documents"] = report.documents;
  return fields;
}

nb::dict FieldsOf(const std::shared_ptr<arrow::RecordBatch>& listing) {
  nb::dict fields;
  fields["batch"] = ExportBatch(*listing);
  return fields;
}

template <typename Options>
Options OptionsFor(Job& job, const NamedValues& keywords) {
  auto options = Parse<Options>(keywords);
  if constexpr (requires { options.on_progress; }) options.on_progress = job.Reporter();
  if constexpr (requires { options.write; }) options.write.on_progress = job.Reporter();
  if constexpr (requires { options.on_commit; }) {
    if (job.on_commit.is_none()) return options;
    options.on_commit = [&job](const WriteSummary& commit) {
      const nb::gil_scoped_acquire held;
      if (!nb::cast<bool>(job.on_commit(FieldsOf(commit)))) job.Stop();
    };
  }
  return options;
}

/// Binds `operation(arguments..., options)` as `name(job, arguments..., keywords)`.
template <typename Options, typename... Arguments, typename Operation>
void Bind(nb::module_& module, const char* name, Operation operation) {
  module.def(name,
             [operation](Job& job, const Arguments&... arguments, const NamedValues& keywords) {
               const StorageScope storage(StorageIn(keywords));
               const auto options = OptionsFor<Options>(job, keywords);
               return FieldsOf(job.Run([&] { return operation(arguments..., options); }));
             });
}

nb::dict WriteFromStream(Job& job, const std::string& table, const nb::capsule& stream,
                         const NamedValues& keywords) {
  const StorageScope storage(StorageIn(keywords));
  const auto options = OptionsFor<WriteOptions>(job, keywords);
  auto rows = ImportStream(stream);
  // Moved, so that it is released without the GIL, which its producer's threads may need.
  return FieldsOf(job.Run([&] { return WriteBatches(table, std::move(rows), options); }));
}

/// Calls a Python function that gives at most so many bytes, and none at the end.
class CalledStream final : public arrow::io::InputStream {
 public:
  explicit CalledStream(nb::handle read) : read_(read) {}

  Result<int64_t> Read(int64_t most, void* out) override {
    const nb::gil_scoped_acquire held;
    try {
      const auto bytes = nb::cast<nb::bytes>(read_(most));
      const auto size = static_cast<int64_t>(bytes.size());
      if (size > most) return Status::IOError("read() gave more bytes than were asked for");
      std::memcpy(out, bytes.data(), size);
      position_ += size;
      return size;
    } catch (const std::exception& error) {
      return Status::IOError("cannot read the input: ", error.what());
    }
  }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t most) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(most));
    ARROW_ASSIGN_OR_RAISE(const int64_t size, Read(most, buffer->mutable_data()));
    return arrow::SliceBuffer(std::move(buffer), 0, size);
  }
  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  /// Kept alive by the call that was given it.
  nb::handle read_;
  int64_t position_ = 0;
};

}  // namespace

void BindTables(nb::module_& module) {
  using std::string;
  Bind<WriteOptions, string, Strings>(module, "write", Write);
  module.def("write_batches", WriteFromStream);
  Bind<WriteOptions, string, nb::callable>(
      module, "write_bytes", [](const string& table, nb::handle read, const WriteOptions& options) {
        return WriteStream(table, std::make_shared<CalledStream>(read), options);
      });
  Bind<WriteOptions, string, string>(module, "delete", Delete);
  Bind<RewriteOptions, string>(module, "compact", Compact);
  Bind<RewriteOptions, string, string>(module, "cluster", Cluster);
  Bind<CleanOptions, string>(module, "clean", Clean);
  Bind<ConvertOptions, string, string>(module, "convert", Convert);
  Bind<PathsOptions, Strings>(module, "paths", Paths);
  Bind<VerifyOptions, string>(module, "verify", Verify);
  module.def("pin", [](Job& job, const string& table, const Strings& pin, const Strings& unpin,
                       const NamedValues& keywords) {
    const StorageScope storage(StorageIn(keywords));
    return Texts(job.Run([&] { return Pin(table, pin, unpin); }));
  });
  module.def("history", [](const string& table, const NamedValues& keywords) {
    const StorageScope storage(StorageIn(keywords));
    return ExportBatch(*WithoutGil([&] { return History(table); }));
  });
}

}  // namespace varlake::python

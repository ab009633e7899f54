#pragma once

#include <arrow/record_batch.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/expr/json_rows.h"
#include "varlake/table.h"
#include "varlake/table/snapshot.h"

namespace varlake::test {

using Lines = std::vector<std::string>;

/// Each row as a JSON object, in the stream's order.
inline Result<Lines> JsonLinesOf(arrow::RecordBatchReader& reader) {
  Lines lines;
  for (const auto& next : reader) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    ByteBuffer text;
    ARROW_RETURN_NOT_OK(WriteJsonLines(text, *batch));
    for (std::string_view rest = text.view(); !rest.empty();) {
      lines.emplace_back(rest.substr(0, rest.find('\n')));
      rest.remove_prefix(lines.back().size() + 1);
    }
  }
  return lines;
}

/// The base format of new tables. CTest runs the suites once more with this variable set.
inline std::optional<FileFormat> TestedFormat() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no test changes the environment.
  if (std::getenv("VARLAKE_TEST_VORTEX") == nullptr) return std::nullopt;
  return FileFormat::kVortex;
}

/// A table in a folder of its own. What gives no Result fails the test on an error.
class TestTable {
 public:
  std::string path() const { return folder_ / "table"; }
  hudi::TableLocation location() const { return {LocalStorage(), path()}; }

  /// Starts as a copy of a table under SharedData().
  void CopyFrom(const std::filesystem::path& source) const {
    namespace fs = std::filesystem;
    fs::create_directories(path());
    for (const auto& entry : fs::recursive_directory_iterator(source)) {
      const fs::path copy = path() / entry.path().lexically_relative(source);
      if (entry.is_directory()) {
        fs::create_directories(copy);
      } else {
        WriteWholeFile(copy, ReadWholeFile(entry.path()));
      }
    }
  }

  /// A file of these documents, for one write.
  std::string Input(const Lines& documents) const {
    std::string text;
    for (const std::string& document : documents) text += document + "\n";
    WriteWholeFile(folder_ / "input.jsonl", text);
    return folder_ / "input.jsonl";
  }

  Result<WriteSummary> TryWrite(const Lines& documents, WriteOptions options = {}) const {
    if (!options.base_format && !std::filesystem::exists(path()))
      options.base_format = TestedFormat();
    return varlake::Write(path(), {Input(documents)}, options);
  }
  WriteSummary Write(const Lines& documents, const WriteOptions& options = {}) const {
    return Unwrap(TryWrite(documents, options));
  }

  /// In the scan's order.
  Result<Lines> TryScan(const ScanOptions& options = {}) const {
    ARROW_ASSIGN_OR_RAISE(const auto reader, Scan({path()}, options));
    return JsonLinesOf(*reader);
  }

  /// Sorted as text.
  Lines Rows(const ScanOptions& options = {}) const {
    Lines rows = Unwrap(TryScan(options));
    std::ranges::sort(rows);
    return rows;
  }

  std::shared_ptr<const Snapshot> Open() const { return Unwrap(Snapshot::Open(location())); }

  /// Base, log and change files, relative to the table and sorted.
  Lines DataFiles() const {
    Lines files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path())) {
      std::string name = entry.path().lexically_relative(path()).string();
      if (entry.is_regular_file() && name.find(".hoodie") == std::string::npos) {
        files.push_back(std::move(name));
      }
    }
    std::ranges::sort(files);
    return files;
  }

 private:
  TempDir folder_;
};

}  // namespace varlake::test

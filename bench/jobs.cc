#include "jobs.h"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <simdjson.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <future>

#include "varlake/table.h"
#include "varlake/variant.h"

namespace varlake::bench {
namespace {

using arrow::Result;
using arrow::Status;
using TablePtr = std::shared_ptr<arrow::Table>;

constexpr int64_t kRowGroupRows = int64_t{128} << 10;
constexpr int64_t kBatchRows = int64_t{8} << 10;

/// Reads the `part`th of `parts` equal runs of row groups.
Result<TablePtr> ReadPart(const std::string& file, int part, int parts) {
  parquet::arrow::FileReaderBuilder builder;
  ARROW_RETURN_NOT_OK(builder.OpenFile(file));
  ARROW_ASSIGN_OR_RAISE(const auto reader, builder.Build());
  const int count = reader->num_row_groups();
  std::vector<int> groups;
  for (int i = count * part / parts; i < count * (part + 1) / parts; ++i) groups.push_back(i);
  return reader->ReadRowGroups(groups);
}

// Arrow's own threads take a column each, which would leave all but one idle here.
Result<TablePtr> ReadPlain(const std::string& file, int threads) {
  std::vector<std::future<Result<TablePtr>>> futures;
  futures.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    futures.push_back(std::async(std::launch::async, ReadPart, file, i, threads));
  }
  std::vector<TablePtr> parts;
  for (auto& future : futures) {
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), future.get());
  }
  return arrow::ConcatenateTables(parts);
}

Status WritePlain(const arrow::Table& rows, const std::string& file) {
  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::ZSTD)->compression_level(1);
  ARROW_ASSIGN_OR_RAISE(const auto output, arrow::io::FileOutputStream::Open(file));
  ARROW_RETURN_NOT_OK(parquet::arrow::WriteTable(rows, arrow::default_memory_pool(), output,
                                                 kRowGroupRows, properties.build()));
  return output->Close();
}

/// The columns of each base file as they are stored: shredded, with Hudi's meta columns.
Result<std::vector<TablePtr>> ReadBaseFiles(const std::string& table) {
  std::vector<TablePtr> files;
  for (const auto& entry : std::filesystem::directory_iterator(table)) {
    if (entry.path().extension() != ".parquet") continue;
    ARROW_ASSIGN_OR_RAISE(files.emplace_back(), ReadPart(entry.path(), 0, 1));
  }
  if (files.empty()) return Status::Invalid(table, " has no base files");
  return files;
}

Status ParseAll(const simdjson::padded_string& text, int64_t expected_rows) {
  simdjson::dom::parser parser;
  int64_t rows = 0;
  for (std::string_view rest = text; !rest.empty(); ++rows) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    const auto error = parser.parse(line.data(), line.size(), /*realloc_if_needed=*/false).error();
    if (error != simdjson::SUCCESS) return Status::Invalid(simdjson::error_message(error));
    rest.remove_prefix(line.size());
  }
  if (rows != expected_rows) return Status::Invalid(rows, " events but ", expected_rows, " rows");
  return Status::OK();
}

Result<std::shared_ptr<ScanReader>> StartScan(const Setting& setting, const std::string& select,
                                              const UnshredOptions& options = {}) {
  return Scan({setting.table},
              {.select = select, .unshred = options, .resources = {.threads = setting.threads}});
}

Status ForEachBatchOfDocuments(const Setting& setting, const UnshredOptions& options,
                               const std::function<Status(const arrow::Array&)>& visit) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, StartScan(setting, "data", options));
  for (const auto& next : *reader) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    ARROW_RETURN_NOT_OK(visit(*batch->column(0)));
  }
  return Status::OK();
}

Result<uint64_t> ChecksumOfDocuments(const Setting& setting, const UnshredOptions& options) {
  uint64_t sum = 0;
  const auto add = [&](const arrow::Array& documents) -> Status {
    ARROW_ASSIGN_OR_RAISE(const auto texts, ToJson(documents));
    for (int64_t row = 0; row < texts->length(); ++row) {
      const std::string_view text = texts->GetView(row);
      sum += crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(ForEachBatchOfDocuments(setting, options, add));
  return sum;
}

Contenders UnderEachPolicy(const std::function<Status(const UnshredOptions&)>& work) {
  return {{"parquet", std::bind_front(work, UnshredOptions{})},
          {"checks",
           std::bind_front(work, UnshredOptions{.missing_value = MissingValuePolicy::kSpark})},
          {"spark", std::bind_front(work, UnshredOptions::Spark())}};
}

}  // namespace

Result<Samples> LoadYardstick(const Setting& setting, const std::string& events) {
  simdjson::padded_string text;
  if (simdjson::padded_string::load(events).get(text) != simdjson::SUCCESS) {
    return Status::IOError("cannot read ", events);
  }
  ARROW_ASSIGN_OR_RAISE(const auto files, ReadBaseFiles(setting.table));
  int64_t rows = 0;
  for (const auto& file : files) rows += file->num_rows();
  const auto write = [&] {
    for (const auto& file : files) ARROW_RETURN_NOT_OK(WritePlain(*file, setting.scratch));
    return Status::OK();
  };
  return TimeInTurn(kCpu, setting.repeats,
                    {{"parse", [&] { return ParseAll(text, rows); }}, {"write", write}});
}

Result<Samples> Extract(const Setting& setting, const std::string& expression) {
  const auto scan = [&]() -> Result<TablePtr> {
    ARROW_ASSIGN_OR_RAISE(const auto reader, StartScan(setting, expression + " as it"));
    return reader->ToTable();
  };
  const auto read = [&] { return ReadPlain(setting.scratch, setting.threads); };
  ARROW_ASSIGN_OR_RAISE(const auto values, scan());
  ARROW_RETURN_NOT_OK(WritePlain(*values, setting.scratch));
  ARROW_ASSIGN_OR_RAISE(const auto plain, read());
  if (!plain->column(0)->Equals(values->column(0))) return Status::Invalid("the values differ");
  return TimeInTurn(
      kWall, setting.repeats,
      {{"varlake", [&] { return scan().status(); }}, {"arrow", [&] { return read().status(); }}});
}

Result<Samples> Documents(const Setting& setting) {
  ARROW_ASSIGN_OR_RAISE(const uint64_t checksum, ChecksumOfDocuments(setting, {}));
  ARROW_ASSIGN_OR_RAISE(const uint64_t as_spark,
                        ChecksumOfDocuments(setting, UnshredOptions::Spark()));
  if (as_spark != checksum) return Status::Invalid("the policies give different documents");
  const auto drain = [&](const UnshredOptions& options) {
    return ForEachBatchOfDocuments(setting, options, [](const auto&) { return Status::OK(); });
  };
  ARROW_ASSIGN_OR_RAISE(auto samples, TimeInTurn(kWall, setting.repeats, UnderEachPolicy(drain)));
  // The low half, which a double holds exactly.
  samples["checksum"] = {static_cast<double>(static_cast<uint32_t>(checksum))};
  return samples;
}

Result<Samples> Policies(const Setting& setting) {
  ARROW_ASSIGN_OR_RAISE(const auto files, ReadBaseFiles(setting.table));
  arrow::ArrayVector batches;
  for (const auto& file : files) {
    for (const auto& chunk : file->GetColumnByName("data")->chunks()) {
      for (int64_t row = 0; row < chunk->length(); row += kBatchRows) {
        batches.push_back(chunk->Slice(row, kBatchRows));
      }
    }
  }
  // The policies take turns batch by batch, so that all see the machine at the same speed.
  std::shared_ptr<arrow::Array> current;
  Contenders policies = UnderEachPolicy(
      [&](const UnshredOptions& options) { return Unshred(*current, options).status(); });
  Samples samples;
  for (int round = 0; round < setting.repeats; ++round) {
    for (const auto& [name, work] : policies) samples[name].push_back(0);
    for (const auto& batch : batches) {
      current = batch;
      ARROW_RETURN_NOT_OK(Unshred(*current));
      ARROW_ASSIGN_OR_RAISE(const Samples turn, TimeInTurn(kCpu, 1, policies));
      for (const auto& [name, times] : turn) samples[name].back() += times.front();
      std::ranges::next_permutation(policies, {}, &Contenders::value_type::first);
    }
  }
  return samples;
}

}  // namespace varlake::bench

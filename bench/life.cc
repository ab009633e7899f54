#include "life.h"

#include <arrow/table.h>

#include <filesystem>

#include "varlake/table.h"

namespace varlake::bench {
namespace {

using arrow::Result;

std::string NameOf(const std::string& table) { return std::filesystem::path(table).filename(); }

Result<ScanStatistics> ScanWhole(const Setting& setting, const std::string& table,
                                 ScanOptions options) {
  options.resources.threads = setting.threads;
  ARROW_ASSIGN_OR_RAISE(const auto reader, Scan({table}, options));
  ARROW_RETURN_NOT_OK(reader->ToTable());
  return reader->statistics();
}

Result<Samples> TimeScans(const Setting& setting, const ScanOptions& options, Paths tables) {
  Contenders scans;
  for (const std::string& table : tables) {
    scans.emplace_back(NameOf(table), [&] { return ScanWhole(setting, table, options).status(); });
  }
  // One round to warm up.
  ARROW_RETURN_NOT_OK(TimeInTurn(kWall, 1, scans));
  return TimeInTurn(kWall, setting.repeats, scans);
}

}  // namespace

Result<Samples> Writes(const Setting& setting, Paths tables_and_inputs) {
  const WriteOptions options{.resources = {.threads = setting.threads}};
  Contenders writes;
  for (Paths rest = tables_and_inputs; rest.size() >= 2; rest = rest.subspan(2)) {
    writes.emplace_back(NameOf(rest[0]),
                        [rest, &options] { return Write(rest[0], {rest[1]}, options).status(); });
  }
  return TimeInTurn(kWall, 1, std::move(writes));
}

Result<Samples> Scans(const Setting& setting, const std::string& select, const std::string& where,
                      Paths tables) {
  return TimeScans(setting, {.select = select, .where = where}, tables);
}

Result<Samples> Opens(const Setting& setting, Paths tables) {
  return TimeScans(setting, {.limit = 0}, tables);
}

Result<Samples> BytesRead(const Setting& setting, const std::string& table,
                          const std::string& where) {
  ARROW_ASSIGN_OR_RAISE(const ScanStatistics fetched, ScanWhole(setting, table, {.where = where}));
  return Samples{{"read", {static_cast<double>(fetched.bytes.read)}},
                 {"total", {static_cast<double>(fetched.bytes.total)}}};
}

}  // namespace varlake::bench

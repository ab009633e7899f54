#include "varlake/table/ledger/input_positions.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/uri.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "varlake/hudi/text.h"
#include "varlake/table/caches/cache_files.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/util/hash.h"

// A line is `PATH OFFSET LINE STATE FINISHED SIZE EXTENT LEAD ENDS`, or a path alone for a file
// that is forgotten. The ledger's file has such lines after one with their checksum.

namespace varlake {
namespace {

constexpr std::string_view kExtension = ".positions";
constexpr size_t kMostInCommit = 32;
constexpr int64_t kEndBytes = int64_t{64} << 10;

std::string LineOf(const std::string& path, const std::optional<TakenFile>& taken) {
  std::string line;
  for (const char c : path) {
    const auto byte = static_cast<uint8_t>(c);
    line +=
        byte <= ' ' || byte > '~' || c == '%' ? fmt::format("%{:02X}", byte) : std::string(1, c);
  }
  if (!taken) return line + "\n";
  const auto& [cursor, size, print] = *taken;
  return fmt::format("{} {} {} {} {:d} {} {} {} {}\n", line, cursor.offset, cursor.line,
                     cursor.state, cursor.finished, size, print.extent, print.lead, print.ends);
}

template <typename Number>
bool Parse(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return hudi::IsDigits(text) && error == std::errc() && end == text.end();
}

std::string ChecksumLine(std::string_view lines) {
  return fmt::format("positions, version 1: {:016x}\n", HashBytes(lines));
}

}  // namespace

Result<std::optional<FilePrint>> FilePrint::Of(const std::string& path, int64_t extent) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(path));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(path));
  if (!entry || entry->is_folder || entry->size < extent) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto file, storage->OpenForRead(path));
  const int64_t head_size = std::min(extent, kEndBytes);
  const int64_t tail_size = std::min(extent - head_size, kEndBytes);
  ARROW_ASSIGN_OR_RAISE(const auto head, WithContext(file->ReadAt(0, head_size), path));
  ARROW_ASSIGN_OR_RAISE(const auto tail,
                        WithContext(file->ReadAt(extent - tail_size, tail_size), path));
  const std::string_view start(*head);
  return FilePrint{.extent = extent,
                   .lead = HashBytes(start.substr(0, kLeadBytes)),
                   .ends = Fingerprint().Add(start).Add(std::string_view(*tail)).value()};
}

Result<InputPositions> InputPositions::Load(const hudi::TableLocation& table,
                                            std::string_view lines) {
  InputPositions positions;
  for (const std::string_view line : hudi::Split(lines, '\n')) {
    if (!IsLedgerFileName(line, kExtension)) {
      ARROW_RETURN_NOT_OK(WithContext(positions.AddLine(line), table.base_path));
      continue;
    }
    const std::string path = LedgerPath(table, line);
    ARROW_ASSIGN_OR_RAISE(const auto content, table.storage->ReadAll(path));
    ARROW_RETURN_NOT_OK(WithContext(positions.AddOlder(std::string_view(*content)), path));
    positions.older_ = line;
  }
  return positions;
}

Status InputPositions::AddOlder(std::string_view content) {
  const std::string_view lines = content.substr(content.find('\n') + 1);
  if (!content.starts_with(ChecksumLine(lines))) {
    return Status::Invalid("the positions in input files are damaged; restore this file");
  }
  for (const std::string_view line : hudi::Split(lines, '\n')) ARROW_RETURN_NOT_OK(AddLine(line));
  recent_.clear();
  return Status::OK();
}

Status InputPositions::AddLine(std::string_view line) {
  if (line.empty()) return Status::OK();
  const std::vector<std::string_view> parts = hudi::Split(line, ' ');
  std::optional<TakenFile> taken;
  if (parts.size() != 1) {
    auto& [cursor, size, print] = taken.emplace();
    if (parts.size() != 9 || !Parse(parts[1], cursor.offset) || !Parse(parts[2], cursor.line) ||
        !Parse(parts[3], cursor.state) || !Parse(parts[5], size) ||
        !Parse(parts[6], print.extent) || !Parse(parts[7], print.lead) ||
        !Parse(parts[8], print.ends)) {
      return Status::Invalid("a position in an input file is damaged: ", Quoted(line));
    }
    cursor.finished = parts[4] == "1";
  }
  Set(arrow::util::UriUnescape(parts[0]), taken);
  return Status::OK();
}

std::optional<TakenFile> InputPositions::Find(const std::string& path) const {
  const auto found = files_.find(path);
  return found != files_.end() ? std::optional(found->second) : std::nullopt;
}

void InputPositions::Set(const std::string& path, const std::optional<TakenFile>& taken) {
  recent_.insert(path);
  if (taken) {
    files_[path] = *taken;
  } else {
    files_.erase(path);
  }
}

Result<std::string> InputPositions::Store(const hudi::TableLocation& table,
                                          const std::string& instant) {
  if (recent_.size() > kMostInCommit) {
    std::string all;
    for (const auto& [path, taken] : files_) all += LineOf(path, taken);
    const std::string name = instant + std::string(kExtension);
    ARROW_ASSIGN_OR_RAISE(const std::string path, PrepareLedgerFile(table, name));
    ARROW_RETURN_NOT_OK(table.storage->Publish(path, ChecksumLine(all) + all));
    older_ = name;
    recent_.clear();
  }
  std::string lines = older_.empty() ? "" : older_ + "\n";
  for (const std::string& path : recent_) lines += LineOf(path, Find(path));
  return lines;
}

}  // namespace varlake

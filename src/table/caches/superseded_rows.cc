#include "varlake/table/caches/superseded_rows.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "varlake/encoding/simd.h"
#include "varlake/hudi/file_name.h"
#include "varlake/table/caches/cache_files.h"
#include "varlake/table/table_spec.h"
#include "varlake/util/bytes.h"
#include "varlake/util/varint.h"

// One file for each write, however many logs it made, with little-endian integers:
//
//   i64 count | that many Entry, by fingerprint | notes
//
// A note is ascending positions, each as the varint of how many rows it skips.

namespace varlake {
namespace {

struct Entry {
  /// Of a slice's files, up to and including the log.
  uint64_t fingerprint;
  int64_t offset;
  int64_t size;
  uint64_t checksum;
};

constexpr int64_t kCountBytes = sizeof(int64_t);
constexpr int64_t kEntryBytes = sizeof(Entry);

std::string FolderOf(const hudi::TableLocation& table) { return AuxPath(table, "superseded"); }

Fingerprint FingerprintBeforeLogs(const hudi::FileSlice& slice) {
  Fingerprint fingerprint;
  fingerprint.Add("superseded rows, version 1").Add(slice.partition);
  if (slice.base_file) fingerprint.Add(*slice.base_file);
  return fingerprint;
}

Result<std::shared_ptr<arrow::Buffer>> ReadNote(Storage& storage, const std::string& path,
                                                const Fingerprint& fingerprint) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.OpenForRead(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  ARROW_ASSIGN_OR_RAISE(const auto count, ReadExactly(*file, size, 0, kCountBytes));
  int64_t low = 0;
  int64_t high = std::min(Load<int64_t>(count->data()), size / kEntryBytes);
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    ARROW_ASSIGN_OR_RAISE(
        const auto bytes,
        ReadExactly(*file, size, kCountBytes + middle * kEntryBytes, kEntryBytes));
    const auto entry = Load<Entry>(bytes->data());
    if (entry.fingerprint < fingerprint.value()) {
      low = middle + 1;
    } else if (entry.fingerprint > fingerprint.value()) {
      high = middle;
    } else {
      ARROW_ASSIGN_OR_RAISE(auto note, ReadExactly(*file, size, entry.offset, entry.size));
      if (fingerprint.ChecksumOf(std::string_view(*note)) != entry.checksum) break;
      return note;
    }
  }
  return Status::KeyError(path, " has no note on this log");
}

bool DecodeNote(std::string_view note, std::vector<int64_t>& positions) {
  const size_t earlier = positions.size();
  positions.resize(earlier + note.size());
  auto out = positions.begin() + static_cast<ptrdiff_t>(earlier);
  for (int64_t next = 0; !note.empty(); ++next) {
    // No task of a scan starts before this is done, and the longer a note, the shorter its steps.
    if (const auto skipped = static_cast<int8_t>(note[0]); skipped >= 0) [[likely]] {
      note.remove_prefix(1);
      next += skipped;
    } else {
      std::string_view rest = note;
      const std::optional<int64_t> many = TakeVarintCount(rest);
      if (!many || next > INT64_MAX / 2) return false;
      note = rest;
      next += *many;
    }
    *out++ = next;
  }
  positions.erase(out, positions.end());
  return true;
}

ByteBuffer EncodeNote(std::span<const int64_t> positions) {
  ByteBuffer note;
  int64_t next = 0;
  for (const int64_t position : positions) {
    AppendVarint(position - std::exchange(next, position + 1), note);
  }
  return note;
}

}  // namespace

std::optional<SupersededRows> SupersededRows::Load(const hudi::TableLocation& table,
                                                   const hudi::FileSlice& slice) {
  SupersededRows rows;
  std::vector<int64_t>& positions = rows.positions_;
  Fingerprint fingerprint = FingerprintBeforeLogs(slice);
  for (const hudi::DataFile& log : slice.log_files) {
    const auto note =
        ReadNote(*table.storage, JoinPath(FolderOf(table), log.instant_time), fingerprint.Add(log));
    const int64_t earlier = std::ssize(positions);
    if (!note.ok() || !DecodeNote(std::string_view(**note), positions)) return std::nullopt;
    std::ranges::inplace_merge(positions, positions.begin() + earlier);
  }
  return rows;
}

Status SupersededRows::Save(const Snapshot& before, const std::string& instant,
                            std::span<const std::vector<int64_t>> positions) {
  const hudi::TableLocation& table = before.timeline.table();
  std::map<uint64_t, std::pair<Fingerprint, ByteBuffer>> notes;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i].empty()) continue;
    const hudi::FileSlice& slice = before.slices[i];
    const std::string name =
        hudi::LogFileName{.file_id = slice.file_id, .instant_time = instant}.ToString();
    ARROW_ASSIGN_OR_RAISE(const auto log,
                          table.storage->Stat(table.Path(JoinPath(slice.partition, name))));
    // The write may have made a new base file instead.
    if (!log) continue;
    Fingerprint fingerprint = FingerprintBeforeLogs(slice);
    for (const hudi::DataFile& earlier : slice.log_files) fingerprint.Add(earlier);
    fingerprint.Add(hudi::DataFile{.name = name, .size = log->size});
    notes.try_emplace(fingerprint.value(), fingerprint, EncodeNote(positions[i]));
  }
  if (notes.empty()) return Status::OK();

  ByteBuffer content;
  content.AppendValue<int64_t>(std::ssize(notes));
  int64_t offset = kCountBytes + std::ssize(notes) * kEntryBytes;
  for (const auto& [fingerprint, note] : notes | std::views::values) {
    content.AppendValue(Entry{.fingerprint = fingerprint.value(),
                              .offset = offset,
                              .size = std::ssize(note),
                              .checksum = fingerprint.ChecksumOf(note.view())});
    offset += std::ssize(note);
  }
  for (const auto& [fingerprint, note] : notes | std::views::values) content.Append(note.view());
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(FolderOf(table)));
  return table.storage->Publish(JoinPath(FolderOf(table), instant), content.view());
}

void SupersededRows::Prune(const Snapshot& latest) {
  std::set<std::string> instants;
  for (const hudi::FileSlice& slice : latest.slices) {
    for (const hudi::DataFile& log : slice.log_files) instants.insert(log.instant_time);
  }
  const hudi::TableLocation& table = latest.timeline.table();
  KeepOnly(*table.storage, FolderOf(table), instants);
}

bool SupersededRows::Contains(int64_t position) const {
  return std::ranges::binary_search(positions_, position);
}

std::optional<std::vector<int32_t>> SupersededRows::LiveRows(int64_t first, int64_t count) const {
  const std::span within(std::ranges::lower_bound(positions_, first),
                         std::ranges::lower_bound(positions_, first + count));
  if (within.empty()) return std::nullopt;
  // The runs between superseded rows are short and of no steady length. Writing each in whole
  // strides, past its end, vectorizes and seldom mispredicts.
  constexpr int32_t kStride = 16;
  using Stride [[gnu::vector_size(kStride * sizeof(int32_t))]] = int32_t;
  std::vector<int32_t> live(count + kStride);
  live.resize(Vectorized([=, start = live.data()] {
    constexpr Stride kSteps = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    int32_t* out = start;
    int32_t next = 0;
    for (size_t i = 0; i <= within.size(); ++i) {
      const auto end = static_cast<int32_t>(i < within.size() ? within[i] - first : count);
      for (int32_t row = next; row < end; row += kStride) {
        const Stride rows = kSteps + row;
        std::memcpy(out + (row - next), &rows, sizeof(rows));
      }
      out += std::max(end - next, 0);
      next = end + 1;
    }
    return out - start;
  }));
  return live;
}

}  // namespace varlake

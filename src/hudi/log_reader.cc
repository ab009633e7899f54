#include "varlake/hudi/log_reader.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <map>

#include "varlake/hudi/avro_block.h"
#include "varlake/hudi/log_scanner.h"
#include "varlake/hudi/text.h"

namespace varlake::hudi {
namespace {

/// Follows the blocks of one slice in file order, and keeps those that count.
class BlockResolver {
 public:
  BlockResolver(const Timeline& timeline, const FileSlice& slice)
      : timeline_(timeline), slice_(slice) {}

  Status Add(const DataFile& file, const StoredBlock& block) {
    if (!block.damage.empty()) {
      ARROW_ASSIGN_OR_RAISE(const bool matters, MayBeCommitted(file, block));
      return matters ? Status::Invalid("damaged: ", block.damage) : Status::OK();
    }
    if (block.type == BlockType::kCommand) return RollBack(block);

    const std::string time(block.Header(HeaderKey::kInstantTime));
    if (!IsDigits(time)) return Status::Invalid("damaged: it has no instant time");
    // From version 8 a file is committed as a whole, and the slice holds no other.
    if (timeline_.config().version < 8 && !timeline_.IsCommitted(time)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const LogBlock::Kind kind, KindOf(block.type));
    blocks_.push_back({.kind = kind,
                       .instant_time = time,
                       .schema = std::string(block.Header(HeaderKey::kSchema)),
                       .is_partial = block.Header(HeaderKey::kIsPartial) == "true",
                       .path = file.path,
                       .offset = block.content_offset,
                       .length = block.content_size});
    if (slice_.base_file &&
        block.Header(HeaderKey::kBaseInstantOfPositions) == slice_.base_file->instant_time) {
      blocks_.back().positions = block.Header(HeaderKey::kRecordPositions);
    }
    if (block.header.contains(HeaderKey::kCompactedBlockTimes)) {
      log_compactions_[time] = SplitList(block.Header(HeaderKey::kCompactedBlockTimes));
    }
    return Status::OK();
  }

  std::vector<LogBlock> Finish() {
    for (const auto& [time, replaced] : log_compactions_) Substitute(time, replaced);
    return std::move(blocks_);
  }

 private:
  static Result<LogBlock::Kind> KindOf(BlockType type) {
    switch (type) {
      case BlockType::kParquetData:
        return LogBlock::Kind::kParquetData;
      case BlockType::kAvroData:
        return LogBlock::Kind::kAvroData;
      case BlockType::kDelete:
        return LogBlock::Kind::kDelete;
      default:
        return Status::NotImplemented("block type ", static_cast<int>(type), " is not supported");
    }
  }

  Status RollBack(const StoredBlock& command) {
    if (const auto type = command.Header(HeaderKey::kCommandType); type != "0") {
      return Status::NotImplemented("command type ", Quoted(type), " is not supported");
    }
    const std::string target(command.Header(HeaderKey::kTargetInstantTime));
    std::erase_if(blocks_, [&](const LogBlock& block) { return block.instant_time == target; });
    log_compactions_.erase(target);
    return Status::OK();
  }

  /// A log compaction takes the place of what it replaces, and so stays ahead of the writes that
  /// completed while it ran.
  void Substitute(const std::string& compaction, const std::vector<std::string>& replaced) {
    const auto is_replaced = [&](const LogBlock& block) {
      return block.instant_time != compaction &&
             std::ranges::count(replaced, block.instant_time) > 0;
    };
    const auto last = std::find_if(blocks_.rbegin(), blocks_.rend(), is_replaced);
    if (last == blocks_.rend()) return;
    std::stable_partition(last.base(), blocks_.end(),
                          [&](const LogBlock& block) { return block.instant_time == compaction; });
    std::erase_if(blocks_, is_replaced);
  }

  /// Damaged bytes cannot be trusted to name their writer, so the commits are asked what they
  /// wrote.
  Result<bool> MayBeCommitted(const DataFile& file, const StoredBlock& block) const {
    const bool is_shared = timeline_.config().version < 8;
    const std::string path = JoinPath(slice_.partition, file.name);
    for (const Instant& instant : timeline_.instants()) {
      if (!instant.is_write() || !instant.is_completed()) continue;
      if (is_shared ? instant.time < file.instant_time : instant.time != file.instant_time)
        continue;
      ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, timeline_.ReadCommit(instant));
      for (const WriteStat& stat : commit.stats) {
        if (stat.path != path) continue;
        const int64_t first = stat.log ? stat.log->offset : 0;
        if (!is_shared || (block.start >= first && block.start < stat.file_size)) return true;
      }
    }
    // An archived commit cannot be asked. Then only a header that names another write acquits.
    if (!IsArchived(file.instant_time)) return false;
    const std::string_view writer = block.Header(HeaderKey::kInstantTime);
    return !is_shared || !IsDigits(writer) || IsArchived(writer);
  }

  bool IsArchived(std::string_view time) const {
    return timeline_.IsCommitted(time) && timeline_.FindWrite(time) == nullptr;
  }

  const Timeline& timeline_;
  const FileSlice& slice_;
  std::vector<LogBlock> blocks_;
  /// The instants that each log compaction replaces. A later one may replace an earlier one.
  std::map<std::string, std::vector<std::string>> log_compactions_;
};

/// Nothing in a log that is cut between two blocks shows it.
Status CheckIsWhole(const std::string& path, const std::vector<StoredBlock>& blocks,
                    int64_t committed_size) {
  if (blocks.back().end >= committed_size) return Status::OK();
  return Status::Invalid(path, ": damaged: it has ", blocks.back().end, " of the ", committed_size,
                         " bytes that were committed");
}

Result<std::shared_ptr<arrow::Buffer>> ReadContent(Storage& storage, const LogBlock& block) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.OpenForRead(block.path));
  return WithContext(file->ReadAt(block.offset, block.length), block.path);
}

}  // namespace

Result<std::vector<LogBlock>> ListLogBlocks(const Timeline& timeline, const FileSlice& slice) {
  BlockResolver resolver(timeline, slice);
  for (const DataFile& file : slice.log_files) {
    ARROW_ASSIGN_OR_RAISE(const auto blocks, ScanLogFile(*timeline.table().storage, file.path));
    for (const StoredBlock& block : blocks) {
      ARROW_RETURN_NOT_OK(
          WithContext(resolver.Add(file, block), file.path, ": block at byte ", block.start));
    }
    ARROW_RETURN_NOT_OK(CheckIsWhole(file.path, blocks, file.size));
  }
  return resolver.Finish();
}

Result<std::vector<LogBlock>> ListChangeBlocks(Storage& storage, const std::string& path,
                                               int64_t committed_size) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, ScanLogFile(storage, path));
  std::vector<LogBlock> blocks;
  for (const StoredBlock& block : stored) {
    if (!block.damage.empty() || block.type != BlockType::kCdc) {
      return Status::Invalid(path, ": block at byte ", block.start, ": damaged: ",
                             block.damage.empty() ? "it is not a change block" : block.damage);
    }
    blocks.push_back({.kind = LogBlock::Kind::kAvroData,
                      .schema = std::string(block.Header(HeaderKey::kSchema)),
                      .path = path,
                      .offset = block.content_offset,
                      .length = block.content_size});
  }
  ARROW_RETURN_NOT_OK(CheckIsWhole(path, stored, committed_size));
  return blocks;
}

Result<std::shared_ptr<arrow::RecordBatch>> ReadAvroBlock(Storage& storage, const LogBlock& block) {
  ARROW_ASSIGN_OR_RAISE(const auto content, ReadContent(storage, block));
  return WithContext(DecodeAvroBlock(std::string_view(*content), block.schema), block.path,
                     ": rows at byte ", block.offset);
}

Result<std::vector<DeletedKey>> ReadDeleteBlock(Storage& storage, const LogBlock& block) {
  ARROW_ASSIGN_OR_RAISE(const auto content, ReadContent(storage, block));
  return WithContext(DecodeDeletes(std::string_view(*content)), block.path, ": deletes at byte ",
                     block.offset);
}

}  // namespace varlake::hudi

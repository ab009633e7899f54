#include "varlake/table/write/resumption.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "varlake/table/ledger/ledger.h"
#include "varlake/table/writer_turn.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

namespace fs = std::filesystem;

Result<bool> StartsAs(const std::string& path, const FilePrint& print) {
  ARROW_ASSIGN_OR_RAISE(const auto now, FilePrint::Of(path, print.extent));
  return now == print;
}

/// Whether this starts JSON in UTF-8. In doubt it does not, which only makes more changes count.
bool IsPlainText(std::string_view lead) {
  if (lead.starts_with("\xEF\xBB\xBF")) return true;
  return lead.find('\0') == std::string_view::npos && lead.find_first_of("{[\" \t\r\n\x1E") == 0;
}

/// The lock keeps another writer from removing the file that the ledger names.
Status LoadPositions(const hudi::TableLocation& table, std::string& lines,
                     InputPositions& positions) {
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto lock, LockTable(table));
  ARROW_ASSIGN_OR_RAISE(const auto timeline, hudi::Timeline::Load(table, *std::move(config)));
  ARROW_ASSIGN_OR_RAISE(const Ledger ledger, Ledger::Read(timeline));
  lines = ledger.positions;
  return InputPositions::Load(table, lines).Value(&positions);
}

}  // namespace

/// Finds taken files that have moved, as logs do when they rotate.
class Resumption::Renames {
 public:
  explicit Renames(const InputPositions& positions) : positions_(positions) {
    for (const auto& [path, taken] : positions.files()) {
      lead_sizes_.insert(std::min(taken.print.extent, FilePrint::kLeadBytes));
      by_lead_.emplace(taken.print.lead, &path);
    }
  }

  /// The path that a file had, which now holds something else or nothing. Each is given once.
  Result<std::optional<std::string>> FormerPath(const File& file, std::string_view lead) {
    for (const int64_t size : lead_sizes_) {
      if (size > std::ssize(lead)) break;
      for (auto [at, end] = by_lead_.equal_range(HashBytes(lead.substr(0, size))); at != end;
           ++at) {
        const std::string& former = *at->second;
        const FilePrint& print = positions_.files().at(former).print;
        ARROW_ASSIGN_OR_RAISE(const bool is_same, StartsAs(file.path, print));
        if (!is_same) continue;
        ARROW_ASSIGN_OR_RAISE(const bool is_copy, StartsAs(former, print));
        if (is_copy) continue;
        by_lead_.erase(at);
        return former;
      }
    }
    return std::nullopt;
  }

 private:
  const InputPositions& positions_;
  std::set<int64_t> lead_sizes_;
  std::multimap<uint64_t, const std::string*> by_lead_;
};

Result<Resumption::File> Resumption::Examine(const Input& input, std::string& lead) {
  std::error_code error;
  if (input.name == "-" || input.stream != nullptr || input.batches != nullptr ||
      fs::is_other(input.name, error)) {
    return UsageError("only a file can be resumed, and ", DescribeInput(input.name), " is not one");
  }
  File file{.name = input.name, .path = input.name};
  if (!IsUrl(input.name)) {
    file.path = fs::canonical(input.name, error).string();
    if (error) return Status::IOError(input.name, ": ", error.message());
  }
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(file.path));
  ARROW_ASSIGN_OR_RAISE(const auto bytes, storage->OpenForRead(file.path));
  ARROW_ASSIGN_OR_RAISE(file.size, bytes->GetSize());
  ARROW_ASSIGN_OR_RAISE(const auto start, bytes->ReadAt(0, FilePrint::kLeadBytes));
  lead = start->ToString();
  file.is_plain = IsPlainText(lead);
  file.start = {.extent = start->size(), .lead = HashBytes(lead)};
  return file;
}

Result<Resumption> Resumption::Plan(const hudi::TableLocation& table, bool retake_changed,
                                    std::vector<Input>& inputs) {
  Resumption plan;
  plan.table_ = table;
  ARROW_RETURN_NOT_OK(LoadPositions(table, plan.lines_, plan.positions_));
  Renames renames(plan.positions_);
  std::set<std::string> seen;
  std::vector<File> changed;
  for (const Input& input : inputs) {
    std::string lead;
    ARROW_ASSIGN_OR_RAISE(File file, Examine(input, lead));
    if (!seen.insert(file.path).second) continue;
    std::optional<TakenFile> taken = plan.positions_.Find(file.path);
    ARROW_ASSIGN_OR_RAISE(const bool is_same, taken ? StartsAs(file.path, taken->print) : false);
    if (!is_same) {
      ARROW_ASSIGN_OR_RAISE(const auto former, renames.FormerPath(file, lead));
      if (taken && !former) changed.push_back(file);
      taken = former ? plan.Rename(*former, file) : std::nullopt;
    }
    if (file.size == 0 || (taken && taken->cursor.finished && taken->size == file.size)) continue;
    if (taken) file.cursor = taken->cursor;
    file.cursor.finished = false;
    plan.files_.push_back(std::move(file));
  }
  for (const File& file : changed) {
    // What it held may have turned up under another name.
    if (plan.changes_.try_emplace(file.path).second && !retake_changed) {
      return Status::Invalid(
          file.name, " was replaced or truncated since the table took lines ",
          "from it; restore it, or give --retake-changed to take all of it as new");
    }
  }
  inputs.clear();
  for (const File& file : plan.files_) inputs.push_back({.name = file.name, .start = file.cursor});
  return plan;
}

std::optional<TakenFile> Resumption::Rename(const std::string& former, const File& file) {
  if (warnings_.empty()) {
    warnings_.push_back("files that the table took under another name are not taken again: " +
                        file.name + " was " + former);
  }
  changes_.try_emplace(former);
  return changes_[file.path] = positions_.Find(former);
}

Result<TakenFile> Resumption::Describe(const File& file, const InputCursor& cursor) {
  // Of plain text only the taken part counts, so that a bad line further on can be mended.
  const int64_t extent = file.is_plain ? cursor.offset : file.size;
  ARROW_ASSIGN_OR_RAISE(const auto start, FilePrint::Of(file.path, file.start.extent));
  ARROW_ASSIGN_OR_RAISE(const auto print, FilePrint::Of(file.path, extent));
  if (!print || !start || start->lead != file.start.lead) {
    return Status::Invalid(file.name, " was moved, replaced or truncated while it was being read; ",
                           "run the write again");
  }
  return TakenFile{cursor, file.size, *print};
}

Status Resumption::Advance(std::string_view lines, const std::vector<InputCursor>& cursors) {
  for (size_t i = 0; i < files_.size(); ++i) {
    File& file = files_[i];
    if (std::exchange(file.cursor, cursors[i]) == cursors[i] || cursors[i].offset == 0) continue;
    ARROW_ASSIGN_OR_RAISE(changes_[file.path], Describe(file, cursors[i]));
  }
  if (lines == lines_) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(InputPositions now, InputPositions::Load(table_, lines));
  const auto has_moved = [&](const std::string& path) {
    return now.Find(path) != positions_.Find(path);
  };
  const auto rivalled = std::ranges::find_if(files_, has_moved, &File::path);
  if (rivalled != files_.end() || std::ranges::any_of(std::views::keys(changes_), has_moved)) {
    return Status::Invalid("another write has meanwhile taken lines from ",
                           rivalled != files_.end() ? rivalled->name : "the same files",
                           "; run this one again");
  }
  lines_ = lines;
  positions_ = std::move(now);
  return Status::OK();
}

Result<std::string> Resumption::Store(const std::string& instant) {
  for (const auto& [path, taken] : std::exchange(changes_, {})) positions_.Set(path, taken);
  ARROW_ASSIGN_OR_RAISE(lines_, positions_.Store(table_, instant));
  return lines_;
}

}  // namespace varlake

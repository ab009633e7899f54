#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "varlake/table/ledger/input_positions.h"

namespace varlake {

/// One write's way through input files of which the table may have taken a part before.
class Resumption {
 public:
  /// Leaves in `inputs` those that have more to give, each with where to go on. Fails at a file
  /// whose taken part has changed, unless it is to `retake_changed` ones from their start.
  static Result<Resumption> Plan(const hudi::TableLocation& table, bool retake_changed,
                                 std::vector<Input>& inputs);

  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Whether there is something to record, such as a file's new name, even if nothing is read.
  bool has_changes() const { return !changes_.empty(); }

  /// With the lock held, for a commit that takes the inputs up to `cursors`. `lines` are the
  /// table's Ledger::positions. Fails if a file has changed, or another write has taken from it.
  Status Advance(std::string_view lines, const std::vector<InputCursor>& cursors);

  /// Gives that commit's Ledger::positions. If the commit fails, this object is of no further use.
  Result<std::string> Store(const std::string& instant);

 private:
  struct File {
    std::string name;
    std::string path;
    int64_t size = 0;
    /// Its cursor's offset is a place in the file, as it is not once that is compressed.
    bool is_plain = false;
    /// Only its lead, when the write began.
    FilePrint start;
    /// As far as `positions_` or `changes_` has it.
    InputCursor cursor;
  };
  class Renames;

  static Result<File> Examine(const Input& input, std::string& lead);
  static Result<TakenFile> Describe(const File& file, const InputCursor& cursor);
  std::optional<TakenFile> Rename(const std::string& former, const File& file);

  hudi::TableLocation table_;
  std::vector<File> files_;
  std::vector<std::string> warnings_;
  /// The table's, as last seen.
  std::string lines_;
  InputPositions positions_;
  /// What the next commit changes in them.
  std::map<std::string, std::optional<TakenFile>> changes_;
};

}  // namespace varlake

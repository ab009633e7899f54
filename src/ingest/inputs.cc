#include "varlake/ingest/inputs.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <filesystem>

#include "varlake/storage/storage.h"
#include "varlake/util/not_found.h"

namespace varlake {
namespace {

bool HasWildcard(std::string_view text) {
  return text.find_first_of("*?[") != std::string_view::npos;
}

/// Markers, checksums and files that are still being written, by Hadoop's convention.
bool IsHidden(const FileEntry& entry) {
  const bool is_partition = entry.is_folder && entry.name.find('=') != std::string::npos;
  return entry.name.starts_with('.') || (entry.name.starts_with('_') && !is_partition);
}

bool IsSameFile(const std::string& left, const std::string& right) {
  std::error_code absent;
  return !right.empty() && std::filesystem::equivalent(left, right, absent);
}

class FileFinder {
 public:
  FileFinder(Storage& storage, const std::string& rejects, std::vector<std::string>& files)
      : storage_(storage), rejects_(rejects), files_(files) {}

  Status Add(const std::string& path, const FileEntry& entry) {
    if (!entry.is_folder) {
      if (!IsSameFile(path, rejects_)) files_.push_back(path);
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage_.List(path));
    for (const FileEntry& inner : entries) {
      // Its files hold replaced and uncommitted rows too.
      if (inner.name.starts_with(".hoodie") || inner.name == "_delta_log") {
        return Status::Invalid(path, " belongs to a table, whose files are not its rows; for a ",
                               "Hudi table, pipe in 'varlake scan TABLE --output arrow'");
      }
    }
    for (const FileEntry& inner : entries) {
      if (!IsHidden(inner)) ARROW_RETURN_NOT_OK(Add(JoinPath(path, inner.name), inner));
    }
    return Status::OK();
  }

  /// Adds what `pattern` matches beneath `path`.
  Status Match(const std::string& path, std::string_view pattern) {
    ARROW_ASSIGN_OR_RAISE(const auto here, storage_.Stat(path.empty() ? "." : path));
    if (!here) return Status::OK();
    if (pattern.empty() || pattern == "**") return Add(path.empty() ? "." : path, *here);
    if (!here->is_folder) return Status::OK();

    const std::string step(pattern.substr(0, pattern.find('/')));
    const std::string_view rest = pattern.substr(std::min(step.size() + 1, pattern.size()));
    if (!HasWildcard(step)) return Match(JoinPath(path, step), rest);
    if (step == "**") ARROW_RETURN_NOT_OK(Match(path, rest));
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage_.List(path.empty() ? "." : path));
    for (const FileEntry& entry : entries) {
      if (IsHidden(entry) && entry.name[0] != step[0]) continue;
      if (fnmatch(step.c_str(), entry.name.c_str(), 0) != 0) continue;
      ARROW_RETURN_NOT_OK(Match(JoinPath(path, entry.name), step == "**" ? pattern : rest));
    }
    return Status::OK();
  }

 private:
  Storage& storage_;
  const std::string& rejects_;
  std::vector<std::string>& files_;
};

Status Expand(const std::string& pattern, const std::string& rejects,
              std::vector<std::string>& files) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(pattern));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(pattern));
  if (IsSameFile(pattern, rejects)) {
    return UsageError(pattern, " cannot be both an input and the file for rejects");
  }
  FileFinder finder(*storage, rejects, files);
  if (entry) return finder.Add(pattern, *entry);
  if (!HasWildcard(pattern)) return NotFound(pattern, ": no such file");
  const size_t known = files.size();
  // The folders before the first wildcard need no look, and a bucket's owner may not allow one.
  const size_t fixed = pattern.rfind('/', pattern.find_first_of("*?[")) + 1;
  ARROW_RETURN_NOT_OK(finder.Match(pattern.substr(0, fixed), pattern.substr(fixed)));
  return files.size() != known ? Status::OK() : NotFound(pattern, ": no file matches");
}

}  // namespace

Result<std::vector<std::string>> ExpandInputs(const std::vector<std::string>& patterns,
                                              const std::string& rejects) {
  std::vector<std::string> files;
  for (const std::string& pattern : patterns) {
    if (pattern == "-") {
      files.push_back(pattern);
    } else {
      ARROW_RETURN_NOT_OK(Expand(pattern, rejects, files));
    }
  }
  return files;
}

std::vector<Input> FileInputs(const std::vector<std::string>& files) {
  std::vector<Input> inputs;
  inputs.reserve(files.size());
  for (const std::string& file : files) inputs.push_back({.name = file});
  return inputs;
}

std::string DescribeInput(const std::string& name) { return name == "-" ? "standard input" : name; }

std::string DescribePosition(const std::vector<std::string>& inputs, InputPosition position) {
  return fmt::format("{}: {} {}{}", DescribeInput(inputs[position.input]),
                     position.byte == InputPosition::kRow ? "row" : "line", position.line,
                     position.byte > 0 ? fmt::format(" (document at byte {})", position.byte) : "");
}

}  // namespace varlake

#include "varlake/ingest/inputs.h"

#include <fmt/format.h>

#include <filesystem>

#include "varlake/ingest/patterns.h"
#include "varlake/storage/storage.h"
#include "varlake/util/not_found.h"

namespace varlake {
namespace {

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
    ARROW_RETURN_NOT_OK(CheckNotOfTable(path, entries));
    for (const FileEntry& inner : entries) {
      if (!IsHidden(inner)) ARROW_RETURN_NOT_OK(Add(JoinPath(path, inner.name), inner));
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
  ARROW_ASSIGN_OR_RAISE(const auto matches, MatchPattern(*storage, pattern));
  for (const PatternMatch& match : matches)
    ARROW_RETURN_NOT_OK(finder.Add(match.path, match.entry));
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

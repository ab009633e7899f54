#include "varlake/ingest/patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "varlake/util/not_found.h"

namespace varlake {
namespace {

constexpr std::string_view kWildcards = "*?[";

/// Adds what `pattern` matches beneath `path`.
Status Match(Storage& storage, const std::string& path, std::string_view pattern,
             std::vector<PatternMatch>& matches) {
  const std::string named = path.empty() ? "." : path;
  ARROW_ASSIGN_OR_RAISE(const auto here, storage.Stat(named));
  if (!here) return Status::OK();
  if (pattern.empty() || pattern == "**") {
    matches.push_back({named, *here});
    return Status::OK();
  }
  if (!here->is_folder) return Status::OK();

  const std::string step(pattern.substr(0, pattern.find('/')));
  const std::string_view rest = pattern.substr(std::min(step.size() + 1, pattern.size()));
  if (!HasWildcard(step)) return Match(storage, JoinPath(path, step), rest, matches);
  if (step == "**") ARROW_RETURN_NOT_OK(Match(storage, path, rest, matches));
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(named));
  const size_t known = matches.size();
  for (const FileEntry& entry : entries) {
    if (IsHidden(entry) && entry.name[0] != step[0]) continue;
    if (fnmatch(step.c_str(), entry.name.c_str(), 0) != 0) continue;
    ARROW_RETURN_NOT_OK(
        Match(storage, JoinPath(path, entry.name), step == "**" ? pattern : rest, matches));
  }
  return matches.size() == known ? Status::OK() : CheckNotOfTable(named, entries);
}

/// With `**`, what lies in a matched folder can match as well. It comes after that folder.
std::vector<PatternMatch> WithoutRepeats(std::vector<PatternMatch> matches) {
  std::set<std::string> known;
  std::erase_if(matches, [&](const PatternMatch& match) {
    const std::string& path = match.path;
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      if (known.contains(path.substr(0, end))) return true;
    }
    return !known.insert(path).second;
  });
  return matches;
}

}  // namespace

bool HasWildcard(std::string_view text) {
  return text.find_first_of(kWildcards) != std::string_view::npos;
}

bool IsHidden(const FileEntry& entry) {
  const bool is_partition = entry.is_folder && entry.name.find('=') != std::string::npos;
  return entry.name.starts_with('.') || (entry.name.starts_with('_') && !is_partition);
}

Status CheckNotOfTable(const std::string& folder, const std::vector<FileEntry>& entries) {
  const auto is_mark = [](const FileEntry& entry) {
    return entry.name.starts_with(".hoodie") || entry.name == "_delta_log";
  };
  if (std::ranges::none_of(entries, is_mark)) return Status::OK();
  return Status::Invalid(folder, " belongs to a table, whose files are not its rows; a Hudi ",
                         "table's rows come from 'varlake scan TABLE --output arrow'");
}

Result<std::vector<PatternMatch>> MatchPattern(Storage& storage, const std::string& pattern) {
  // The folders before the first wildcard need no look, and a bucket's owner may not allow one.
  const size_t fixed = pattern.rfind('/', pattern.find_first_of(kWildcards)) + 1;
  std::vector<PatternMatch> matches;
  ARROW_RETURN_NOT_OK(Match(storage, pattern.substr(0, fixed), pattern.substr(fixed), matches));
  if (matches.empty()) return NotFound(pattern, ": no file matches");
  return WithoutRepeats(std::move(matches));
}

}  // namespace varlake

#include "upkeep_commands.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/format.h>

#include <array>

#include "arguments.h"
#include "console.h"
#include "varlake/upkeep.h"

namespace varlake::cli {
namespace {

constexpr int64_t kMostCount = 1'000'000'000;

Argument Count(std::string name, std::string help, std::optional<int64_t>& target) {
  return {std::move(name), "N", std::move(help), [&target](const std::string& text) {
            return ParseCount(text, 1, kMostCount).Value(&target);
          }};
}

Argument Switch(std::string name, std::string help, std::optional<bool>& target) {
  return Choice<bool>(std::move(name), std::move(help), {{"on", true}, {"off", false}}, target);
}

void AddRetentionArguments(Retention& retention, std::vector<Argument>& arguments) {
  arguments.push_back({"--retain", "DURATION",
                       "History that cleaning leaves, such as 12h (default: the table's, or 7d)",
                       [&retention](const std::string& text) {
                         return ParseDuration(text).Value(&retention.time);
                       }});
  arguments.push_back(Count("--retain-commits",
                            "Leave the latest N commits instead; with --retain, leave both",
                            retention.commits));
}

Argument TombstoneRetention(std::optional<std::chrono::seconds>& target) {
  return {"--retain-tombstones", "DURATION",
          "How long a delete keeps older events out (default: the table's, or 7d)",
          [&target](const std::string& text) { return ParseDuration(text).Value(&target); }};
}

/// What `compact` and `cluster` have in common.
class RewriteCommand : public Command {
 public:
  Status Run(const CommonOptions& common) final {
    const Stopwatch stopwatch;
    ARROW_ASSIGN_OR_RAISE(const RewriteSummary summary, RewriteShowingProgress(common));
    TellWarnings(summary.warnings);
    Tell(summary.instant.empty()
             ? "nothing to rewrite"
             : fmt::format("{} rows rewritten in {:.2f} s; files: {} ({}) into {} ({})",
                           WithCommas(summary.rows), stopwatch.seconds(),
                           WithCommas(summary.files_read), HumanBytes(summary.bytes_read),
                           WithCommas(summary.files_written), HumanBytes(summary.bytes_written)));
    if (!common.output) return Status::OK();
    return WriteRecord(*common.output, {{"rows", arrow::MakeScalar(summary.rows)},
                                        {"files_read", arrow::MakeScalar(summary.files_read)},
                                        {"bytes_read", arrow::MakeScalar(summary.bytes_read)},
                                        {"files_written", arrow::MakeScalar(summary.files_written)},
                                        {"bytes_written", arrow::MakeScalar(summary.bytes_written)},
                                        {"instant", arrow::MakeScalar(summary.instant)}});
  }

 protected:
  std::vector<Argument> Arguments() {
    return {{"TABLE", "", "The table's folder", &table_},
            {"--shredding", "auto|off|DDL",
             "The layout of the new files, as for write (default: the table's)", &shredding_}};
  }

 private:
  virtual Result<RewriteSummary> Rewrite(const std::string& table,
                                         const RewriteOptions& options) const = 0;

  Result<RewriteSummary> RewriteShowingProgress(const CommonOptions& common) const {
    ProgressLine line;
    const auto show = [&line](const Progress& progress) {
      line.Show("writing", progress.rows, progress.fraction);
    };
    return Rewrite(table_,
                   {.shredding = shredding_, .resources = common.resources, .on_progress = show});
  }

  std::string table_;
  std::vector<std::string> shredding_;
};

class CompactCommand final : public RewriteCommand {
 public:
  Usage usage() override {
    return {"compact",
            "Merge logs into new base files; with --shredding, also rewrite other layouts",
            {"varlake compact lake/events", "varlake compact lake/events --shredding off"},
            Arguments()};
  }

 private:
  Result<RewriteSummary> Rewrite(const std::string& table,
                                 const RewriteOptions& options) const override {
    return Compact(table, options);
  }
};

class ClusterCommand final : public RewriteCommand {
 public:
  Usage usage() override {
    std::vector<Argument> arguments = Arguments();
    arguments.push_back({"--by", "EXPRS", "Columns or Variant paths to sort by (required)", &by_});
    return {"cluster",
            "Sort each partition and merge its small files, so that ranges read little",
            {"varlake cluster lake/events --by data:did",
             "varlake cluster lake/events --by 'data:commit.collection::string, time_us'"},
            std::move(arguments)};
  }

 private:
  Result<RewriteSummary> Rewrite(const std::string& table,
                                 const RewriteOptions& options) const override {
    if (by_.empty()) return UsageError("--by is required\nSee 'varlake cluster --help'.");
    return Cluster(table, by_, options);
  }

  std::string by_;
};

class CleanCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Argument> arguments = {
        {"TABLE", "", "The table's folder", &table_},
        {"--dry-run", "", "List the files that would go, and change nothing", &options_.dry_run}};
    AddRetentionArguments(options_.retention, arguments);
    arguments.push_back(TombstoneRetention(options_.tombstone_retention));
    return {"clean",
            "Remove the files that retained history does not need, and archive the timeline",
            {"varlake clean lake/events --dry-run", "varlake clean lake/events --retain 12h"},
            std::move(arguments)};
  }

  Status Run(const CommonOptions& common) override {
    ARROW_ASSIGN_OR_RAISE(const CleanSummary summary, Clean(table_, options_));
    int64_t bytes = 0;
    for (const CleanSummary::File& file : summary.removed) bytes += file.bytes;
    Tell(
        fmt::format("files {}: {} ({}); history {} whole{}",
                    options_.dry_run ? "that would be removed" : "removed",
                    WithCommas(std::ssize(summary.removed)), HumanBytes(bytes),
                    options_.dry_run ? "would stay" : "is",
                    summary.retained_from.empty() ? "" : " from " + summary.retained_from + " on"));
    if (summary.archived_instants != 0)
      Tell("instants archived: " + WithCommas(summary.archived_instants));
    if (!common.output && (!options_.dry_run || summary.removed.empty())) return Status::OK();
    return ListFiles(summary.removed,
                     common.output.value_or(OutputIsTerminal() ? OutputFormat::kTable
                                                               : OutputFormat::kJsonLines));
  }

 private:
  static Status ListFiles(const std::vector<CleanSummary::File>& files, OutputFormat format) {
    arrow::StringBuilder paths;
    arrow::Int64Builder sizes;
    for (const CleanSummary::File& file : files) {
      ARROW_RETURN_NOT_OK(paths.Append(file.path));
      ARROW_RETURN_NOT_OK(sizes.Append(file.bytes));
    }
    arrow::ArrayVector columns(2);
    ARROW_ASSIGN_OR_RAISE(columns[0], paths.Finish());
    ARROW_ASSIGN_OR_RAISE(columns[1], sizes.Finish());
    const auto schema =
        arrow::schema({arrow::field("path", arrow::utf8()), arrow::field("bytes", arrow::int64())});
    ARROW_ASSIGN_OR_RAISE(const auto output, RowOutput::Open(format, schema));
    ARROW_RETURN_NOT_OK(
        output->Write(*arrow::RecordBatch::Make(schema, std::ssize(files), columns)));
    return output->Finish();
  }

  std::string table_;
  CleanOptions options_;
};

}  // namespace

Result<std::chrono::seconds> ParseDuration(std::string_view text) {
  constexpr std::string_view kUnits = "smhd";
  constexpr std::array<int64_t, 4> kSeconds = {1, 60, 3600, 86'400};
  constexpr int64_t kMostSeconds = int64_t{36'500} * 86'400;
  if (text == "0") return std::chrono::seconds(0);
  const size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  if (unit != std::string_view::npos) {
    const auto count =
        ParseCount(text.substr(0, text.size() - 1), 0, kMostSeconds / kSeconds[unit]);
    if (count.ok()) return std::chrono::seconds(*count * kSeconds[unit]);
  }
  return UsageError(Quoted(text), " is not a duration such as 90s, 30m, 12h or 7d, up to 36500d");
}

std::unique_ptr<Command> MakeCompactCommand() { return std::make_unique<CompactCommand>(); }
std::unique_ptr<Command> MakeClusterCommand() { return std::make_unique<ClusterCommand>(); }
std::unique_ptr<Command> MakeCleanCommand() { return std::make_unique<CleanCommand>(); }

void AddUpkeepArguments(UpkeepOptions& options, std::vector<Argument>& arguments) {
  arguments.push_back(
      Switch("--auto-compact", "Compact after the write when due (default: on)", options.compact));
  arguments.push_back(Count("--compact-logs",
                            "It is due for a file group with N logs (default: 20)",
                            options.compact_logs));
  arguments.push_back(Count("--compact-percent",
                            "Or with logs above 4MiB and N percent of its base file (default: 50)",
                            options.compact_percent));
  arguments.push_back(Switch("--auto-clean", "Clean after the write (default: on)", options.clean));
  AddRetentionArguments(options.retention, arguments);
  arguments.push_back(TombstoneRetention(options.tombstone_retention));
  arguments.push_back(Switch("--auto-archive",
                             "Archive the timeline after the write when due (default: on)",
                             options.archive));
  arguments.push_back(Count("--active-commits",
                            "Commits that archiving leaves on the timeline (default: 20)",
                            options.active_commits));
}

}  // namespace varlake::cli

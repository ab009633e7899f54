#include "arguments.h"

#include <charconv>
#include <cmath>

#include "varlake/util/characters.h"
#include "varlake/util/limits.h"

namespace varlake::cli {
namespace {

constexpr int kMostThreads = 1024;

}  // namespace

Result<int64_t> ParseSize(std::string_view text) {
  const auto invalid = UsageError(Quoted(text), " is not a size such as 512MB or 2GiB");
  double count = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
  if (error != std::errc()) return invalid;

  std::string unit = Lowered({end, text.end()});
  if (unit.starts_with(' ')) unit.erase(0, 1);
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const size_t power = std::string_view("kmgt").find(unit[0]);
    const bool binary = unit.substr(1) == "i";
    if (power == std::string_view::npos || (unit.size() > 1 && !binary)) return invalid;
    count *= std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(power + 1));
  }
  if (std::isnan(count) || count < 1 || count >= 0x1p63) return invalid;
  return static_cast<int64_t>(count);
}

Result<int64_t> ParseCount(std::string_view text, int64_t least, int64_t most) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < least || count > most) {
    return UsageError(Quoted(text), " is not a whole number from ", least, " to ", most);
  }
  return count;
}

std::vector<Argument> CommonArguments(CommonOptions& options) {
  using enum OutputFormat;
  Resources& resources = options.resources;
  return {
      Choice<OutputFormat>(
          "--output", "Format of standard output (default: table on a terminal, else jsonl)",
          {{"table", kTable}, {"jsonl", kJsonLines}, {"csv", kCsv}, {"arrow", kArrow}},
          options.output),
      {"--threads", "N", "Threads to use (default: one per core)",
       [&resources](const std::string& text) {
         return ParseCount(text, 0, kMostThreads).Value(&resources.threads);
       }},
      {"--memory-limit", "SIZE", "Memory to plan for, such as 1GB (default: 512MiB)",
       [&resources](const std::string& text) {
         ARROW_ASSIGN_OR_RAISE(resources.memory_limit, ParseSize(text));
         if (resources.memory_limit >= kLeastMemoryLimit) return Status::OK();
         return UsageError(Quoted(text), " is less than 1MB; give a size such as 512MB or 2GiB");
       }},
  };
}

Argument RemoveMetadataTableArgument(WriteOptions& options) {
  return {"--remove-metadata-table", "",
          "Allow removing Hudi's metadata table, which Varlake does not maintain",
          &options.remove_metadata_table};
}

void AddInputArguments(DocumentOptions& options, std::vector<Argument>& arguments) {
  using enum InputFormat;
  arguments.push_back(Choice<InputFormat>(
      "--format", "What the input is (default: JSON, Parquet or Arrow, by content)",
      {{"auto", kAuto},
       {"json", kJson},
       {"debezium", kDebezium},
       {"mongo", kMongo},
       {"parquet", kParquet},
       {"arrow", kArrow}},
      options.format));
  arguments.push_back({"--records", "PATH",
                       "Where a wrapper holds the documents, such as Records or features",
                       &options.records});
  arguments.push_back({"--strict", "",
                       "Refuse numbers of over 38 digits, duplicate keys and lone surrogates",
                       &options.strict});
}

void AddDocumentArguments(DocumentOptions& options, std::vector<Argument>& arguments) {
  AddInputArguments(options, arguments);
  arguments.push_back({"--rejects", "FILE",
                       "Append bad documents to this file, and take the others", &options.rejects});
  arguments.push_back({"--schema", "DDL",
                       "Columns that a document's fields fill, such as 'id bigint, v variant' "
                       "(default: the whole document in the Variant column data)",
                       &options.schema});
  arguments.push_back({"--shredding", "auto|off|DDL",
                       "Paths that get columns of their own: inferred (default), none, or fields "
                       "such as 'k string'. Repeat it as 's.inner=k string' for single Variants. "
                       "'unmarked' is off for readers that fail on Parquet's VARIANT annotation",
                       &options.shredding});
  arguments.push_back(Choice<KeyOrder>(
      "--key-order", "Order of an object's keys: the specification's (default), or Spark 4.1's",
      {{"utf8", KeyOrder::kUtf8}, {"utf16", KeyOrder::kUtf16}}, options.key_order));
}

}  // namespace varlake::cli

#pragma once

#include <charconv>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "varlake/changes.h"
#include "varlake/convert.h"
#include "varlake/inspect.h"
#include "varlake/upkeep.h"
#include "varlake/util/error.h"

// Options by name, as C and Python give them. A new option is one line in named_options.cc, and
// one in python/varlake/options.py.

namespace varlake {

/// Names with values as text. A name is repeated for each element of a list.
using NamedValues = std::vector<std::pair<std::string, std::string>>;

/// Moves values into options, and remembers the first that does not fit.
class OptionReader {
 public:
  explicit OptionReader(const NamedValues& given) : given_(given) {}

  void Take(const char* name, std::vector<std::string>& option);
  void Take(const char* name, std::string& option);
  void Take(const char* name, bool& option) {
    Choose<bool>(name, option, {{"true", true}, {"false", false}});
  }

  template <std::signed_integral T>
  void Take(const char* name, T& option) {
    const std::string* text = Find(name);
    if (text == nullptr) return;
    const char* end = text->data() + text->size();
    const auto parsed = std::from_chars(text->data(), end, option);
    if (parsed.ec != std::errc() || parsed.ptr != end || option < 0) {
      Reject(name, "a whole number from 0", *text);
    }
  }

  template <typename T>
  void Take(const char* name, std::optional<T>& option) {
    if (Find(name) != nullptr) Take(name, option.emplace());
  }

  template <typename T, typename Option>
  void Choose(const char* name, Option& option,
              std::initializer_list<std::pair<const char*, T>> choices) {
    const std::string* word = Find(name);
    if (word == nullptr) return;
    std::string words;
    for (const auto& [choice, value] : choices) {
      if (*word == choice) {
        option = value;
        return;
      }
      words += (words.empty() ? "one of " : ", ") + Quoted(choice);
    }
    Reject(name, words, *word);
  }

  void Reject(std::string_view name, std::string_view wanted, std::string_view text);

  /// A usage error for a value that did not fit, or a name that nothing took.
  Status Finish() const;

 private:
  const std::string* Find(const char* name);

  const NamedValues& given_;
  std::vector<std::string> known_;
  Status error_;
};

void Fill(OptionReader& from, UnshredOptions& options);
void Fill(OptionReader& from, ParseJsonOptions& options);
void Fill(OptionReader& from, WriteOptions& options);
void Fill(OptionReader& from, ScanOptions& options);
void Fill(OptionReader& from, ChangesOptions& options);
void Fill(OptionReader& from, RewriteOptions& options);
void Fill(OptionReader& from, CleanOptions& options);
void Fill(OptionReader& from, ConvertOptions& options);
void Fill(OptionReader& from, PathsOptions& options);
void Fill(OptionReader& from, VerifyOptions& options);

template <typename Options>
Result<Options> OptionsFrom(const NamedValues& given) {
  OptionReader reader(given);
  Options options;
  Fill(reader, options);
  ARROW_RETURN_NOT_OK(reader.Finish());
  return options;
}

}  // namespace varlake

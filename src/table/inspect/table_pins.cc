#include "varlake/table/inspect/table_pins.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "varlake/expr/diagnostics.h"
#include "varlake/hudi/properties.h"
#include "varlake/shredding/pins.h"
#include "varlake/storage/leftover.h"
#include "varlake/table/inspect/path_text.h"
#include "varlake/table/table_spec.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"
#include "varlake/vortex/write/writer.h"

namespace varlake {
namespace {

using Entry = TablePins::Entry;

constexpr std::string_view kPinsFile = "pins.properties";
constexpr std::string_view kFormatVersion = "1";

/// The first `wanted` that is not inside a quoted name.
size_t FindUnquoted(std::string_view text, std::string_view wanted) {
  char quote = '\0';
  for (size_t i = 0; i < text.size(); ++i) {
    if (quote != '\0') {
      if (text[i] == '\\' && quote != '`')
        ++i;
      else if (text[i] == quote)
        quote = '\0';
    } else if (text.substr(i).starts_with(wanted)) {
      return i;
    } else if (text[i] == '`' ||
               (i > 0 && text[i - 1] == '[' && (text[i] == '"' || text[i] == '\''))) {
      quote = text[i];
    }
  }
  return std::string_view::npos;
}

/// A path as --key takes it, which leads through the declared columns to a Variant.
Status ParseDocumentPath(std::string text, const arrow::Schema& schema, Entry& entry) {
  for (const std::string_view all : {"[]", "[*]"}) {
    for (size_t at = 0; (at = FindUnquoted(text, all)) != std::string::npos;) {
      text.replace(at, all.size(), "[0]");
    }
  }
  ARROW_ASSIGN_OR_RAISE(const VariantPath path, ParsePath(text));
  const std::vector<std::string> places = VariantPlaces(schema);
  std::string place;
  for (auto step = path.begin(); step != path.end(); ++step) {
    const auto* name = std::get_if<std::string>(&*step);
    place = name == nullptr ? ElementPlace(place)
            : place.empty() ? *name
                            : MemberPlace(place, *name);
    // Whole documents may well have a field of their own that is called `data`.
    if (place == "data" && places.size() == 1) break;
    if (std::ranges::count(places, place) == 0) continue;
    entry.place = place;
    entry.path.assign(step + 1, path.end());
    return Status::OK();
  }
  if (places != std::vector<std::string>{"data"}) {
    return Status::Invalid("it is in no Variant; the table has ",
                           places.empty() ? "none" : fmt::to_string(fmt::join(places, ", ")));
  }
  entry.place = places[0];
  entry.path = path;
  return Status::OK();
}

Result<Entry> ParsePin(std::string_view text, const arrow::Schema& schema) {
  Entry entry;
  if (const size_t cast = FindUnquoted(text, "::"); cast != std::string_view::npos) {
    ARROW_RETURN_NOT_OK(ParseType(text.substr(cast + 2)));
    ARROW_ASSIGN_OR_RAISE(entry.type, ParseLayout(text.substr(cast + 2)));
    text = text.substr(0, cast);
  }
  for (const std::string& place : VariantPlaces(schema)) {
    if (!text.starts_with(place + ":")) continue;
    entry.place = place;
    ARROW_ASSIGN_OR_RAISE(entry.path, ParseSpelledPath(text.substr(place.size() + 1)));
    return entry;
  }
  ARROW_RETURN_NOT_OK(ParseDocumentPath(std::string(text), schema, entry));
  return entry;
}

Result<std::vector<Entry>> ParseFile(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(auto stored, hudi::ParseProperties(text));
  if (stored["version"] != kFormatVersion) {
    return Status::NotImplemented("it has version ", Quoted(stored["version"]),
                                  "; writing to this table needs a newer Varlake");
  }
  std::vector<Entry> entries;
  for (int i = 0; stored.contains(fmt::format("{}.path", i)); ++i) {
    Entry& entry = entries.emplace_back(stored[fmt::format("{}.variant", i)]);
    ARROW_ASSIGN_OR_RAISE(entry.path, ParseSpelledPath(stored[fmt::format("{}.path", i)]));
    if (const std::string& type = stored[fmt::format("{}.type", i)]; !type.empty()) {
      ARROW_ASSIGN_OR_RAISE(entry.type, ParseLayout(type));
    }
  }
  return entries;
}

bool HasPinsBeneath(const arrow::Field& stored, const std::string& place, const Layouts& layouts) {
  const arrow::DataType& type = *stored.type();
  if (const auto layout = layouts.find(place); layout != layouts.end()) {
    return !IsPinned(layout->second) || HasPins(type, *layout->second);
  }
  if (type.id() == arrow::Type::MAP) {
    return HasPinsBeneath(*type.field(0)->type()->field(1), ElementPlace(place), layouts);
  }
  return std::ranges::all_of(type.fields(), [&](const auto& member) {
    const bool is_struct = type.id() == arrow::Type::STRUCT;
    return HasPinsBeneath(
        *member, is_struct ? MemberPlace(place, member->name()) : ElementPlace(place), layouts);
  });
}

}  // namespace

std::string Entry::PathText() const { return place + ":" + SpellPath(path, Indices::kAllElements); }

std::string Entry::Text() const {
  return type == nullptr ? PathText() : PathText() + "::" + TypeToString(*type);
}

Result<TablePins> TablePins::Load(const hudi::TableLocation& table) {
  const std::string path = AuxPath(table, kPinsFile);
  ARROW_ASSIGN_OR_RAISE(const auto file, table.storage->Stat(path));
  TablePins pins;
  if (!file) return pins;
  ARROW_ASSIGN_OR_RAISE(const auto text, table.storage->ReadAll(path));
  auto entries = ParseFile(std::string_view(*text));
  // Not the caller's mistake, whatever the parsers say.
  if (!entries.ok()) return Status::Invalid(path, ": ", entries.status().message());
  pins.entries_ = std::move(*entries);
  return pins;
}

Status TablePins::Save(const hudi::TableLocation& table) const {
  const std::string path = AuxPath(table, kPinsFile);
  if (entries_.empty()) return RemoveLeftover(*table.storage, path);
  hudi::Properties stored = {{"version", std::string(kFormatVersion)}};
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    stored[fmt::format("{}.variant", i)] = entry.place;
    stored[fmt::format("{}.path", i)] = SpellPath(entry.path, Indices::kAllElements);
    if (entry.type != nullptr) stored[fmt::format("{}.type", i)] = TypeToString(*entry.type);
  }
  ARROW_ASSIGN_OR_RAISE(const std::string text, hudi::FormatProperties(stored));
  const std::string next = path + ".next";
  ARROW_RETURN_NOT_OK(RemoveLeftover(*table.storage, next));
  ARROW_RETURN_NOT_OK(table.storage->Publish(next, text));
  return table.storage->Replace(next, path);
}

Status TablePins::Add(const std::vector<std::string>& texts, const arrow::Schema& schema,
                      const Layouts& forced, FileFormat format) {
  const auto add = [&](const std::string& text) {
    ARROW_ASSIGN_OR_RAISE(Entry entry, ParsePin(text, schema));
    if (forced.contains(entry.place)) {
      return Status::Invalid("a pin adds to an inferred layout, and that of ", Quoted(entry.place),
                             " is off or given by --shredding");
    }
    if (format == FileFormat::kVortex && std::ssize(entry.path) > vortex::kDeepestShredding) {
      return Status::Invalid("Vortex files are shredded at most ", vortex::kDeepestShredding,
                             " levels deep");
    }
    const auto known = std::ranges::find(entries_, entry.PathText(), &Entry::PathText);
    (known != entries_.end() ? *known : entries_.emplace_back()) = std::move(entry);
    return AddTo({}, schema).status();
  };
  for (const std::string& text : texts) {
    ARROW_RETURN_NOT_OK(AsUsageError(WithContext(add(text), "cannot pin ", Quoted(text))));
  }
  return Status::OK();
}

Status TablePins::Remove(const std::vector<std::string>& texts, const arrow::Schema& schema) {
  for (const std::string& text : texts) {
    const Result<Entry> parsed = ParsePin(text, schema);
    // Its Variant may be gone from the schema.
    const std::string path = parsed.ok() ? parsed->PathText() : text;
    std::vector<std::string> known(entries_.size());
    std::ranges::transform(entries_, known.begin(), &Entry::PathText);
    if (std::erase_if(entries_, [&](const Entry& pin) { return pin.PathText() == path; }) == 0) {
      return UsageError(Quoted(text), " is not pinned; ", expr::Suggestion(path, known));
    }
  }
  return Status::OK();
}

Result<Layouts> TablePins::AddTo(Layouts forced, const arrow::Schema& schema) const {
  for (const std::string& place : VariantPlaces(schema)) {
    if (forced.contains(place)) continue;
    for (const Entry& entry : entries_) {
      if (entry.place != place) continue;
      ARROW_ASSIGN_OR_RAISE(forced[place], WithPin(forced[place], entry.path, entry.type));
    }
  }
  return forced;
}

bool HasPins(const arrow::Schema& stored, const Layouts& layouts) {
  return std::ranges::all_of(stored.fields(), [&](const auto& field) {
    return HasPinsBeneath(*field, field->name(), layouts);
  });
}

}  // namespace varlake

#include "varlake/ingest/source_position.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>

#include "varlake/ingest/value_tools.h"

namespace varlake {
namespace {

void AppendNumber(std::string& text, std::optional<int64_t> number, int digits = 19) {
  fmt::format_to(std::back_inserter(text), "{}{:0{}}", text.empty() ? "" : "/",
                 std::max<int64_t>(0, number.value_or(0)), digits);
}

/// 3 for `mysql-bin.000003`, whose digits can outgrow their padding.
std::optional<int64_t> NumberOfBinlog(std::string_view file) {
  int64_t number = 0;
  const std::string_view digits = file.substr(file.rfind('.') + 1);
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace

void FormatSourcePosition(const Variant& envelope, std::string& text) {
  const Variant source = FieldOrNull(envelope, "source");
  const auto number = [&](std::string_view name) { return IntegerOf(FieldOrNull(source, name)); };
  const auto word = [&](std::string_view name) { return TextOf(FieldOrNull(source, name)); };
  const std::string_view connector = word("connector");
  text.clear();
  // The fields tell where the connector is not named. But a snapshot may leave them out.
  if (connector == "mysql" || connector == "mariadb" || FieldOf(source, "pos")) {
    AppendNumber(text, NumberOfBinlog(word("file")), 10);
    AppendNumber(text, number("pos"));
    AppendNumber(text, number("row"), 10);
  } else if (connector == "postgresql" || number("lsn")) {
    AppendNumber(text, number("lsn"));
  } else if (connector == "sqlserver" || connector == "db2") {
    // Hexadecimal, of a fixed width. A slash sorts before every digit.
    text = fmt::format("{}/{}", word("commit_lsn"), word("change_lsn"));
    AppendNumber(text, number("event_serial_no"), 10);
  } else if (connector == "oracle") {
    AppendNumber(text, number("commit_scn") ? number("commit_scn") : number("scn"));
    AppendNumber(text, number("scn"));
  } else {
    AppendNumber(text,
                 number("ts_ms") ? number("ts_ms") : IntegerOf(FieldOrNull(envelope, "ts_ms")));
    // MongoDB counts the changes of each second.
    AppendNumber(text, number("ord"), 10);
  }
}

}  // namespace varlake

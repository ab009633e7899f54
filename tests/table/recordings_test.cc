#include <arrow/array.h>
#include <fmt/format.h>
#include <simdjson.h>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/expr/json_rows.h"
#include "varlake/table.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/value.h"

// The kernels are held to these files in tests/shredding. Here the whole scan is, with its pruning,
// its statistics and its own leaf reader.

namespace varlake::test {
namespace {

using Json = simdjson::dom::element;
using Rows = std::vector<std::string>;

constexpr const char* kNull = "<NULL>";

/// The text of the one selected column in each row; or one row that is the error.
Rows Select(const std::filesystem::path& file, const ScanOptions& options) {
  const auto rows =
      Scan({file}, options).Map([](const auto& reader) { return reader->ToRecordBatches(); });
  if (!rows.ok()) return {"error: " + rows.status().message()};
  Rows texts;
  for (const auto& batch : *rows) {
    const std::vector<Cells> cells = Unwrap(CellsOf(*batch));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      ByteBuffer text;
      if (batch->column(0)->IsValid(row)) EXPECT_OK(WriteCellText(text, cells[0], row));
      texts.emplace_back(batch->column(0)->IsValid(row) ? text.view() : kNull);
    }
  }
  return texts;
}

/// Recordings hold each Variant as a string of JSON, inside any structs, arrays and maps.
std::string Spell(Json recorded) {
  if (recorded.is_string()) return std::string(recorded.get_string().value());
  std::string members;
  if (recorded.is_array()) {
    for (const Json element : simdjson::dom::array(recorded)) members += "," + Spell(element);
    return "[" + members.erase(0, 1) + "]";
  }
  if (!recorded.is_object()) return simdjson::minify(recorded);
  for (const auto [key, value] : simdjson::dom::object(recorded))
    members += fmt::format(",\"{}\":{}", key, Spell(value));
  return "{" + members.erase(0, 1) + "}";
}

Rows RowsOf(Json recorded) {
  Rows rows;
  for (const Json row : simdjson::dom::array(recorded))
    rows.push_back(row.is_null() ? kNull : Spell(row));
  return rows;
}

void ExpectOutcome(const Rows& rows, Json outcome) {
  if (outcome["rows"].error() == simdjson::SUCCESS) {
    EXPECT_EQ(rows, RowsOf(outcome["rows"]));
    return;
  }
  const std::string recorded = simdjson::minify(outcome);
  const bool is_cast = recorded.find("INVALID_VARIANT_CAST") != std::string::npos;
  EXPECT_THAT(rows, ::testing::ElementsAre(::testing::HasSubstr(is_cast ? "INVALID_VARIANT_CAST"
                                                                        : "MALFORMED_VARIANT")));
}

std::string Text(simdjson::simdjson_result<Json> value) {
  return std::string(value.get_string().value());
}

class ScanOfRecordings : public SharedDataTest {
 protected:
  template <typename Visit>
  void ForEachCase(const std::string& folder, Visit visit) {
    int count = 0;
    const simdjson::dom::array cases = parser_.load((SharedData(folder) / "cases.json").string());
    for (const Json c : cases) {
      const auto name = c["file"].error() == simdjson::SUCCESS ? c["file"] : c["parquet_file"];
      if (name.error() != simdjson::SUCCESS) continue;
      SCOPED_TRACE(Text(name));
      visit(c, SharedData(folder) / Text(name));
      ++count;
    }
    EXPECT_GE(count, 45);
  }

  static ScanOptions OptionsFor(Json c, const std::string& select, UnshredOptions policy) {
    ScanOptions options{.select = select, .unshred = policy};
    if (!c["variant_annotation"].get_bool().value()) {
      std::string place = Text(c["variant_column"]);
      if (place.ends_with("[0]")) place.erase(place.size() - 2, 1);
      options.variant_columns = {place};
    }
    return options;
  }

  simdjson::dom::parser parser_;
};

TEST_F(ScanOfRecordings, ReadsEveryStateAsThePolicyRequires) {
  ForEachCase("spark/missing", [](Json c, const auto& file) {
    const std::string column = Text(c["column"]);
    ExpectOutcome(Select(file, OptionsFor(c, column, UnshredOptions::Spark())),
                  c["spark_full_read"]);
    if (c["spec_requires"]["rows"].error() == simdjson::SUCCESS) {
      ExpectOutcome(Select(file, OptionsFor(c, column, {})), c["spec_requires"]);
    }
  });
}

TEST_F(ScanOfRecordings, ReadsWhatSparkAndDuckDbWrote) {
  ForEachCase("spark/written", [](Json c, const auto& file) {
    if (Text(c["expected_from"]) != "spark") return;  // The others are in DuckDB's notation.
    EXPECT_EQ(Select(file, OptionsFor(c, Text(c["column"]), UnshredOptions::Spark())),
              RowsOf(c["expected"]));
  });
}

TEST_F(ScanOfRecordings, ExtractsPathsAsSparksPushdownDoes) {
  for (const char* folder : {"spark/missing", "spark/written"}) {
    ForEachCase(folder, [](Json c, const auto& file) {
      if (c["spark_variant_get"].error() != simdjson::SUCCESS) return;
      for (const Json get : simdjson::dom::array(c["spark_variant_get"])) {
        const std::string type = Text(get["type"]);
        const std::string call =
            fmt::format(R"({}({}, {}, '{}'))", Text(get["function"]), Text(c["variant_column"]),
                        simdjson::minify(get["path"]), type);
        SCOPED_TRACE(call);
        ExpectOutcome(Select(file, OptionsFor(c, call, UnshredOptions::Spark())),
                      get["pushdown_on"]);
      }
    });
  }
}

/// A `.variant.bin` file is the metadata and then the value.
std::string ExpectedJson(const std::filesystem::path& file) {
  const std::string bytes = ReadWholeFile(file);
  const int width = (static_cast<uint8_t>(bytes[0]) >> 6) + 1;
  const size_t keys_start = 1 + width * (LoadUnsigned(&bytes[1], width) + 2);
  const size_t split = keys_start + LoadUnsigned(&bytes[keys_start - width], width);
  const std::string_view view = bytes;
  const Variant variant = Unwrap(Variant::Make(view.substr(0, split), view.substr(split)));
  ByteBuffer json;
  EXPECT_OK(WriteJson(json, variant.metadata, variant.value));
  return std::string(json.view());
}

TEST_F(ScanOfRecordings, PassesTheParquetProjectsCases) {
  ForEachCase("parquet-testing/shredded_variant", [](Json c, const auto& file) {
    const Rows rows = Select(file, {.select = "var"});
    const bool failed = rows[0].starts_with("error: ");
    if (c["error_message"].error() == simdjson::SUCCESS) {
      EXPECT_TRUE(failed) << rows[0];
      return;
    }
    if (failed && c["notes"].error() == simdjson::SUCCESS)
      return;  // Invalid, so either is allowed.
    Rows expected;
    if (c["variant_file"].error() == simdjson::SUCCESS) {
      expected.push_back(ExpectedJson(file.parent_path() / Text(c["variant_file"])));
    } else {
      for (const Json name : simdjson::dom::array(c["variant_files"])) {
        expected.push_back(
            name.is_null() ? kNull : ExpectedJson(file.parent_path() / name.get_string().value()));
      }
    }
    EXPECT_EQ(rows, expected);
  });
}

}  // namespace
}  // namespace varlake::test

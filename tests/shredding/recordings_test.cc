// The Parquet project's shredding cases, and what Spark was recorded to do with other files.

#include <arrow/array/concatenate.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <fmt/ranges.h>
#include <parquet/arrow/reader.h>

#include <map>
#include <set>

#include "shredding/reading.h"
#include "support/assertions.h"
#include "support/files.h"
#include "varlake/shredding/conform.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/json_writer.h"

namespace varlake::test {
namespace {

using FieldPtr = std::shared_ptr<arrow::Field>;

/// A node of a JSON document.
class Json {
 public:
  explicit Json(std::string_view text)
      : parser_(std::make_shared<JsonParser>()), node_(Unwrap(parser_->Parse(text))) {}

  bool Has(std::string_view name) const { return Find(name).has_value(); }
  Json operator[](std::string_view name) const { return At(Find(name).value()); }

  std::vector<Json> items() const {
    std::vector<Json> items;
    const VariantContainer array = node_.value.AsContainer();
    items.reserve(array.size());
    for (uint32_t i = 0; i < array.size(); ++i) items.push_back(At(Unwrap(array.At(i))));
    return items;
  }

  int64_t number() const { return node_.value.AsInt(); }
  std::string text() const {
    return node_.value.type() == VariantType::kNull ? kSqlNull : std::string(node_.value.AsBytes());
  }
  Texts texts() const {
    Texts texts;
    for (const Json& item : items()) texts.push_back(item.text());
    return texts;
  }

  /// With sorted keys and no spaces.
  std::string Canonical() const {
    ByteBuffer out;
    EXPECT_OK(WriteJson(out, node_.metadata, node_.value));
    return std::string(out.view());
  }

 private:
  std::optional<VariantValue> Find(std::string_view name) const {
    return Unwrap(node_.value.AsContainer().Find(node_.metadata, name));
  }
  Json At(VariantValue value) const {
    Json child = *this;
    child.node_.value = value;
    return child;
  }

  std::shared_ptr<JsonParser> parser_;
  Variant node_;
};

std::vector<Json> Cases(const std::string& file) {
  return Json(ReadWholeFile(SharedData(file))).items();
}

ArrayPtr ReadColumn(const std::string& file, const std::string& name) {
  const auto input = Unwrap(arrow::io::ReadableFile::Open(SharedData(file).string()));
  const auto table =
      file.ends_with(".arrow")
          ? Unwrap(Unwrap(arrow::ipc::RecordBatchFileReader::Open(input))->ToTable())
          : Unwrap(
                Unwrap(parquet::arrow::OpenFile(input, arrow::default_memory_pool()))->ReadTable());
  return Unwrap(table->CombineChunksToBatch())->GetColumnByName(name);
}

/// What a table would declare: every struct with a `metadata` is a Variant.
FieldPtr Declared(const FieldPtr& stored) {
  const arrow::DataType& type = *stored->type();
  arrow::FieldVector children;
  for (const FieldPtr& child : type.fields()) {
    if (child->name() == "metadata") return VariantField(stored->name());
    children.push_back(Declared(child));
  }
  if (type.id() == arrow::Type::STRUCT) return stored->WithType(arrow::struct_(children));
  if (type.id() == arrow::Type::LIST) return stored->WithType(arrow::list(children[0]));
  if (type.id() != arrow::Type::MAP) return stored;
  return stored->WithType(std::make_shared<arrow::MapType>(children[0]));
}

std::string JsonString(std::string_view text) {
  ByteBuffer out;
  WriteJsonString(out, text);
  return std::string(out.view());
}

/// One row in the notation of the recordings; `form` is "rows" or "bytes".
std::string Render(const arrow::Array& array, int64_t row, std::string_view form) {
  if (array.IsNull(row)) return "null";
  if (array.type()->Equals(UnshreddedType())) {
    if (form == "rows") return JsonString(TextsOf(*array.Slice(row, 1))[0]);
    std::string hex = HexOf(array, row);
    return R"({"metadata":")" + hex.replace(hex.find(' '), 1, R"(","value":")") + R"("})";
  }
  Texts parts;
  if (array.type_id() == arrow::Type::STRUCT) {
    for (int i = 0; i < array.num_fields(); ++i) {
      parts.push_back(JsonString(array.type()->field(i)->name()) + ":" +
                      Render(*static_cast<const arrow::StructArray&>(array).field(i), row, form));
    }
  } else if (array.type_id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapArray&>(array);
    for (int i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
      parts.push_back(JsonString(TextsOf(*map.keys())[i]) + ":" + Render(*map.items(), i, form));
    }
  } else if (array.type_id() == arrow::Type::LIST) {
    const auto elements = static_cast<const arrow::ListArray&>(array).value_slice(row);
    for (int i = 0; i < elements->length(); ++i) parts.push_back(Render(*elements, i, form));
    return fmt::format("[{}]", fmt::join(parts, ","));
  } else {
    return TextsOf(array)[row];
  }
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

Result<ArrayPtr> ReadWhole(const ArrayPtr& column, const UnshredOptions& options) {
  return Conform(column, *Declared(arrow::field("v", column->type())),
                 RowSelection::All(column->length()), options);
}

std::string Render(const Result<ArrayPtr>& column, std::string_view form = "rows") {
  if (!column.ok()) return Outcome(column)[0];
  EXPECT_OK((*column)->ValidateFull());
  Texts rows;
  for (int row = 0; row < (*column)->length(); ++row) rows.push_back(Render(**column, row, form));
  return Json(fmt::format("[{}]", fmt::join(rows, ","))).Canonical();
}

std::string RecordedError(const Json& outcome) {
  return "<" + outcome[outcome.Has("cause") ? "cause" : "error"].text() + ">";
}

/// Follows Spark SQL such as `s.inner`, `get(arr, 0).inner` or `m['x']` from the top-level column.
/// The recordings take only the first element or entry.
ArrayPtr Reach(ArrayPtr column, const std::string& sql) {
  if (column->type_id() == arrow::Type::LIST || column->type_id() == arrow::Type::MAP) {
    const auto& lists = static_cast<const arrow::ListArray&>(*column);
    const bool is_map = column->type_id() == arrow::Type::MAP;
    const ArrayPtr items =
        is_map ? static_cast<const arrow::MapArray&>(lists).items() : lists.values();
    arrow::ArrayVector firsts;
    for (int row = 0; row < lists.length(); ++row) {
      const bool has_first = lists.IsValid(row) && lists.value_length(row) > 0;
      firsts.push_back(has_first ? items->Slice(lists.value_offset(row), 1)
                                 : Unwrap(arrow::MakeArrayOfNull(items->type(), 1)));
    }
    column = Unwrap(arrow::Concatenate(firsts));
  }
  for (size_t dot = sql.find('.'); dot != std::string::npos;) {
    const size_t next = sql.find('.', dot + 1);
    const auto& parent = static_cast<const arrow::StructArray&>(*column);
    const int index = parent.struct_type()->GetFieldIndex(sql.substr(dot + 1, next - dot - 1));
    column = Unwrap(parent.GetFlattenedField(index));
    dot = next;
  }
  return column;
}

Texts Get(const Result<ArrayPtr>& column, const Json& test, const Json& get,
          const UnshredOptions& options) {
  if (!column.ok()) return Outcome(column);
  const auto function = get["function"].text() == "variant_get" ? VariantGet : TryVariantGet;
  return Outcome(function(*Reach(*column, test["variant_column"].text()), get["path"].text(),
                          get["type"].text(), options));
}

/// Spark's one failure here that is a raw Java exception; ours is MALFORMED_VARIANT.
std::string WithoutJavaException(const std::string& error) {
  return error == "<java.lang.NullPointerException>" ? kMalformed : error;
}

Texts Recorded(const Json& outcome) {
  if (outcome.Has("rows")) return outcome["rows"].texts();
  return {WithoutJavaException(RecordedError(outcome))};
}

/// Spark extracts from the stored column where it pushes down, and else from whole values.
void ExpectSparksExtractions(const ArrayPtr& column, const Json& test,
                             const UnshredOptions& options) {
  const Result<ArrayPtr> whole = ReadWhole(column, options);
  for (const Json& get : test["spark_variant_get"].items()) {
    SCOPED_TRACE(get["path"].text() + " as " + get["type"].text());
    const bool was_pushed = get["was_pushed"].Canonical() == "true";
    EXPECT_EQ(Get(was_pushed ? column : whole, test, get, options), Recorded(get["pushdown_on"]));
    EXPECT_EQ(Get(whole, test, get, options), Recorded(get["pushdown_off"]));
  }
}

void ExpectSparksFullRead(const ArrayPtr& column, const Json& recorded) {
  const Result<ArrayPtr> whole = ReadWhole(column, kSpark);
  if (!recorded.Has("rows")) {
    EXPECT_EQ(Render(whole), WithoutJavaException(RecordedError(recorded)));
    return;
  }
  EXPECT_EQ(Render(whole), recorded["rows"].Canonical());
  if (recorded.Has("bytes")) EXPECT_EQ(Render(whole, "bytes"), recorded["bytes"].Canonical());
}

/// Calls `check` on each Parquet file of `missing/`, and on its Arrow twin if it has one.
template <typename Check>
void ForEachMissingCase(Check check) {
  int files = 0;
  for (const Json& test : Cases("spark/missing/cases.json")) {
    for (const char* key : {"file", "arrow_file"}) {
      if (!test.Has(key)) continue;
      SCOPED_TRACE(test[key].text());
      check(test, ReadColumn("spark/missing/" + test[key].text(), test["column"].text()));
      ++files;
    }
  }
  EXPECT_EQ(files, 99);
}

using Recordings = SharedDataTest;

TEST_F(Recordings, MissingValuesUnderTheSparkPolicy) {
  ForEachMissingCase([](const Json& test, const ArrayPtr& column) {
    ExpectSparksFullRead(column, test["spark_full_read"]);
    ExpectSparksExtractions(column, test, kSpark);
  });
}

TEST_F(Recordings, MissingValuesUnderTheParquetPolicy) {
  // The specification leaves these open. All other invalid states are errors.
  const std::map<std::string, std::string> tolerated = {{"field_struct_null", R"({"b":"y"})"},
                                                        {"element_struct_null", "[7,null]"},
                                                        {"object_only_in_residual", R"({"a":9})"},
                                                        {"root_missing_unannotated", "null"}};
  ForEachMissingCase([&](const Json& test, const ArrayPtr& column) {
    const Result<ArrayPtr> whole = ReadWhole(column, kParquet);
    const auto state = tolerated.find(test["state"].text());
    if (test["spec_requires"].Has("rows")) {
      EXPECT_EQ(Render(whole), test["spec_requires"]["rows"].Canonical());
    } else if (state != tolerated.end()) {
      EXPECT_EQ(TextsOf(*Reach(Unwrap(whole), test["variant_column"].text()))[1], state->second);
    } else {
      EXPECT_EQ(Outcome(whole), Texts{kMalformed});
    }
    // Extraction does not look for a shredded field in its parent's residual.
    if (!whole.ok() || test["state"].text() == "object_only_in_residual") return;
    for (const Json& get : test["spark_variant_get"].items()) {
      EXPECT_EQ(Get(column, test, get, kParquet), Get(whole, test, get, kParquet));
    }
  });
}

TEST_F(Recordings, FilesThatSparkAndDuckDbWrote) {
  const std::vector<Json> cases = Cases("spark/written/cases.json");
  EXPECT_EQ(cases.size(), 45);
  for (const Json& test : cases) {
    SCOPED_TRACE(test["file"].text());
    const ArrayPtr column =
        ReadColumn("spark/written/" + test["file"].text(), test["column"].text());
    if (test["expected_from"].text() != "spark") {
      // Spark refuses time, nanosecond and UUID columns. We read them under either policy.
      EXPECT_EQ(Unshredded(column, kParquet), test["expected"].texts());
      EXPECT_EQ(Unshredded(column, kSpark), test["expected"].texts());
      continue;
    }
    ExpectSparksFullRead(column, test["spark_full_read"]);
    ExpectSparksExtractions(column, test, kSpark);
    ExpectSparksExtractions(column, test, kParquet);

    // Spark shows rebuilt fields in UTF-16 order, so compare the values and not the text.
    const ArrayPtr whole = Unwrap(ReadWhole(column, kParquet));
    if (!whole->type()->Equals(UnshreddedType())) {
      EXPECT_EQ(Render(whole), test["expected"].Canonical());
      continue;
    }
    const auto values = [](Texts rows) {
      for (std::string& row : rows) row = row == kSqlNull ? row : Json(row).Canonical();
      return rows;
    };
    EXPECT_EQ(values(TextsOf(*whole)), values(test["expected"].texts()));
  }
}

/// A value with the exact type and bytes of each scalar, free of its dictionary and offsets.
std::string Describe(const VariantMetadata& metadata, VariantValue value) {
  if (value.type() == VariantType::kString) return JsonString(value.AsBytes());
  if (!IsContainer(value.type())) return ToHex(value.bytes());
  const bool is_object = value.type() == VariantType::kObject;
  const VariantContainer members = value.AsContainer();
  std::string text = is_object ? "{" : "[";
  for (uint32_t i = 0; i < members.size(); ++i) {
    if (is_object) text += JsonString(Unwrap(metadata.Key(members.FieldId(i)))) + ":";
    text += Describe(metadata, Unwrap(members.At(i))) + ",";
  }
  return text + (is_object ? "}" : "]");
}

std::string Describe(std::string_view metadata, std::string_view value) {
  const Variant variant = Unwrap(Variant::Make(metadata, value));
  return Describe(variant.metadata, variant.value);
}

/// The file holds the metadata and then the value.
std::string DescribeFile(const std::string& name) {
  if (name == kSqlNull) return name;
  const std::string bytes = ReadWholeFile(SharedData("parquet-testing/shredded_variant/" + name));
  const int width = (static_cast<uint8_t>(bytes[0]) >> 6) + 1;
  const size_t keys_start = 1 + width * (LoadUnsigned(&bytes[1], width) + 2);
  const size_t size = keys_start + LoadUnsigned(&bytes[keys_start - width], width);
  return Describe(bytes.substr(0, size), bytes.substr(size));
}

ArrayPtr ReadParquetCase(int64_t number) {
  const std::string stem = fmt::format("parquet-testing/shredded_variant/case-{:03}", number);
  const bool is_valid = std::filesystem::exists(SharedData(stem + ".parquet"));
  return ReadColumn(stem + (is_valid ? ".parquet" : "-INVALID.parquet"), "var");
}

TEST_F(Recordings, AllCasesOfTheParquetProject) {
  // A reader may refuse or read these two, which have a shredded field in the residual as well.
  const std::set<int64_t> refused = {43, 125};
  int checked = 0;
  for (const Json& test : Cases("parquet-testing/shredded_variant/cases.json")) {
    if (!test.Has("parquet_file")) continue;
    ++checked;
    const int64_t number = test["case_number"].number();
    SCOPED_TRACE(number);
    const ArrayPtr column = ReadParquetCase(number);
    if (test.Has("error_message") || refused.contains(number)) {
      const bool is_type =
          test.Has("error_message") && test["error_message"].text().starts_with("Unsupported");
      EXPECT_ERROR(Unshred(*column), is_type ? "a typed_value cannot be" : "MALFORMED_VARIANT");
      continue;
    }
    const auto result = Unwrap(Unshred(*column));
    const Texts files = test.Has("variant_file") ? Texts{test["variant_file"].text()}
                                                 : test["variant_files"].texts();
    ASSERT_EQ(result->length(), files.size());
    const auto& metadata = static_cast<const arrow::BinaryArray&>(*result->field(0));
    const auto& values = static_cast<const arrow::BinaryArray&>(*result->field(1));
    for (int row = 0; row < result->length(); ++row) {
      EXPECT_EQ(
          result->IsNull(row) ? kSqlNull : Describe(metadata.GetView(row), values.GetView(row)),
          DescribeFile(files[row]));
    }
  }
  EXPECT_EQ(checked, 137);
}

TEST_F(Recordings, CasesOfTheParquetProjectUnderTheSparkPolicy) {
  // Spark lacks the time, nanosecond and UUID columns of these; we give the specification's value.
  const std::set<int64_t> beyond_spark = {32, 33, 34, 35, 36, 37, 118, 119, 120, 121, 122};
  // We name the unsupported column type, where Spark stumbles over the row.
  const std::set<int64_t> bad_type = {127, 137};
  const std::vector<Json> cases = Cases("spark/shredded_variant_results.json");
  EXPECT_EQ(cases.size(), 137);
  for (const Json& test : cases) {
    const int64_t number = test["case_number"].number();
    SCOPED_TRACE(number);
    const ArrayPtr column = ReadParquetCase(number);
    if (beyond_spark.contains(number)) {
      EXPECT_EQ(HexOf(*Unwrap(Unshred(*column, kSpark)), 0), HexOf(*Unwrap(Unshred(*column)), 0));
    } else if (bad_type.contains(number)) {
      EXPECT_ERROR(Unshred(*column, kSpark), "INVALID_VARIANT_SHREDDING_SCHEMA");
    } else {
      const Json spark = test["spark"];
      EXPECT_EQ(Render(Unshred(*column, kSpark), "bytes"),
                spark.Has("rows") ? spark["rows"].Canonical() : RecordedError(spark));
    }
  }
}

}  // namespace
}  // namespace varlake::test

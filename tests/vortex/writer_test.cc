#include "varlake/vortex/write/writer.h"

#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>

#include "support/assertions.h"
#include "varlake/vortex.h"
#include "varlake/vortex/write/sampling.h"

// Arrow's forms, and sizes at the edges, under the sanitizers. That these files are Vortex is for
// the reference to say, in tests/e2e.

namespace varlake::test {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;
using vortex::Scramble;

ArrayPtr FromJson(const TypePtr& type, const std::string& json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

/// In two row groups, from slices that meet bitmaps at odd places.
Result<std::shared_ptr<arrow::Buffer>> Written(const ArrayPtr& column, bool nullable = true) {
  const auto schema = arrow::schema({arrow::field("c", column->type(), nullable)});
  const auto batch = arrow::RecordBatch::Make(schema, column->length(), {column});
  ARROW_ASSIGN_OR_RAISE(const auto plan, vortex::PlanFile(schema, {}));
  ARROW_ASSIGN_OR_RAISE(const auto sink, arrow::io::BufferOutputStream::Create());
  const auto writer = plan->NewWriter(sink);
  const int64_t cut = column->length() / 5;
  for (const auto& rows : {batch->Slice(0, cut), batch->Slice(cut)}) {
    const auto encoder = plan->NewEncoder();
    ARROW_RETURN_NOT_OK(encoder->Append(*rows->Slice(0, rows->num_rows() / 3)));
    ARROW_RETURN_NOT_OK(encoder->Append(*rows->Slice(rows->num_rows() / 3)));
    ARROW_RETURN_NOT_OK(writer->Append(*Unwrap(encoder->Finish())));
  }
  ARROW_RETURN_NOT_OK(writer->Finish());
  return sink->Finish();
}

/// `rows` are JSON. Vortex has one form of each type, so they are compared in that.
void ExpectKept(const ArrayPtr& column, const std::string& rows) {
  const auto bytes = std::make_shared<arrow::io::BufferReader>(Unwrap(Written(column)));
  const VortexFile file = Unwrap(VortexFile::Open(bytes));
  const ArrayPtr read = Unwrap(Unwrap(file.Column(0))->Flatten());
  ASSERT_OK(read->ValidateFull());
  const ArrayPtr wanted = FromJson(read->type(), rows);
  EXPECT_TRUE(
      read->Equals(wanted, arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false)))
      << *column->type() << "\n"
      << wanted->Diff(*read).substr(0, 500);
}

std::string Rows(int count, const std::function<std::string(uint64_t row)>& value) {
  std::string rows;
  for (int row = 0; row < count; ++row) rows += (row == 0 ? "" : ",") + value(row);
  return "[" + rows + "]";
}

TEST(VortexWriter, TakesEveryArrowForm) {
  const auto point = arrow::struct_({arrow::field("x", arrow::int8(), false),
                                     arrow::field("p", arrow::fixed_size_list(arrow::utf8(), 1))});
  const struct {
    std::vector<TypePtr> types;
    std::vector<std::string> values;
  } cases[] = {
      {{arrow::null()}, {"null"}},
      {{arrow::float16(), arrow::date32(), arrow::time32(arrow::TimeUnit::SECOND),
        arrow::timestamp(arrow::TimeUnit::SECOND),
        arrow::dictionary(arrow::int8(), arrow::int64())},
       {"0", "1", "900"}},
      {{arrow::large_utf8(), arrow::utf8_view(), arrow::binary_view(),
        arrow::dictionary(arrow::uint16(), arrow::utf8())},
       {R"("")", R"("short")", R"("longer than a view holds")"}},
      {{arrow::fixed_size_binary(2)}, {R"("ab")", R"("cd")"}},
      {{arrow::decimal32(5, 1), arrow::decimal64(12, 1), arrow::decimal256(20, 1),
        arrow::decimal256(70, 1)},
       {R"("-1.5")", R"("999.9")"}},
      {{arrow::large_list(arrow::int16()), arrow::list_view(arrow::int16()),
        arrow::large_list_view(arrow::int16())},
       {"[]", "[1, null]", "[7]"}},
      {{arrow::fixed_size_list(arrow::int16(), 2)}, {"[3, 4]", "[1, null]"}},
      {{arrow::map(arrow::utf8(), arrow::boolean())}, {"[]", R"([["a", true], ["b", null]])"}},
      {{arrow::fixed_size_list(point, 1), arrow::list(point)},
       {R"([[1, ["a"]]])", "[null]", "[null]", "[[2, null]]"}},
  };
  for (const auto& [types, values] : cases) {
    for (const uint64_t one_in : {1, 2, 40}) {
      const std::string rows = Rows(400, [&](uint64_t row) {
        return Scramble(row) % one_in == 0 ? values[Scramble(~row) % values.size()] : "null";
      });
      for (const TypePtr& type : types) ExpectKept(FromJson(type, rows), rows);
    }
  }
}

TEST(VortexWriter, KeepsNumbersOfEveryWidthAroundTheEndOfABlock) {
  for (int bits = 1; bits <= 64; bits += 7) {
    const std::string rows = Rows(1275 + bits / 7, [&](uint64_t row) {
      const auto wide = static_cast<int64_t>(Scramble(row));
      return std::to_string(row % 500 == 499 ? wide : wide >> (64 - bits));
    });
    ExpectKept(FromJson(arrow::int64(), rows), rows);
  }
}

TEST(VortexWriter, KeepsFloatsThatNoExponentFits) {
  const std::vector<std::string> odd = {"NaN",    "-0.0", "Inf", "3.141592653589793",
                                        "9.3e18", "-1e38"};
  for (const double divisor : {100.0, 7.0}) {
    const std::string rows = Rows(2000, [&](uint64_t row) {
      return row % 101 == 0
                 ? odd[row % odd.size()]
                 : fmt::format("{}", static_cast<double>(Scramble(row) % 99999) / divisor);
    });
    for (const TypePtr& type : {arrow::float32(), arrow::float64()})
      ExpectKept(FromJson(type, rows), rows);
  }
}

TEST(VortexWriter, KeepsTextOfEverySizeThatACoderIsChosenFor) {
  for (const int count : {0, 1, 30, 300, 6000}) {
    const std::string rows = Rows(count, [](uint64_t row) {
      std::string text;
      for (uint64_t word = Scramble(row) % (row == 17 ? 999 : 9); word > 0; --word) {
        text += fmt::format("{:x}\\u0000é", Scramble(Scramble(row * 999 + word) % 300) >> 30);
      }
      return row % 7 == 3 ? "null" : '"' + text + '"';
    });
    ExpectKept(FromJson(arrow::utf8(), rows), rows);
  }
}

TEST(VortexWriter, RefusesWhatTheFormatOrTheSchemaForbids) {
  EXPECT_ERROR(Written(FromJson(arrow::int8(), "[1, null]"), /*nullable=*/false),
               "is required but holds NULL");
  EXPECT_ERROR(Written(FromJson(arrow::duration(arrow::TimeUnit::SECOND), "[1]")),
               "Vortex has no type for");
  const auto twins = arrow::struct_({{"a", arrow::int8()}, {"a", arrow::int8()}});
  EXPECT_ERROR(Written(FromJson(arrow::list(twins), "[[[1, 2]]]")), "both named");
}

}  // namespace
}  // namespace varlake::test

// Files that the Rust reference wrote, against the formulas that their values were made by.

#include <arrow/api.h>
#include <arrow/extension/uuid.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <set>

#include "encoding/arrays.h"
#include "support/assertions.h"
#include "support/files.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex.h"

namespace varlake {
namespace {

using test::Unwrap;

struct Random {
  uint64_t operator()() { return state = state * 6364136223846793005U + 1442695040888963407U; }
  uint64_t state;
};

/// Row `i` as JSON.
using Formula = std::function<std::string(int64_t i, Random& x)>;

struct Sample {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  int64_t rows;
  uint64_t seed;
  Formula formula;
  int64_t first_row = 0;
  int column = 0;
};

template <typename T>
std::string Text(T value) {
  return fmt::to_string(value);
}

Formula Listed(const std::vector<std::string>& values) {
  return [values](int64_t i, Random&) { return values[i % std::ssize(values)]; };
}

Formula Chosen(const std::vector<std::string>& values) {
  return [values](int64_t, Random& x) { return values[x() % values.size()]; };
}

Formula Below(uint64_t limit, int64_t base = 0) {
  return [=](int64_t, Random& x) { return Text(base + static_cast<int64_t>(x() % limit)); };
}

std::string ListOf(uint64_t size, Random& x) {
  std::vector<uint64_t> elements(size);
  for (uint64_t& element : elements) element = x() % 1000;
  return fmt::format("[{}]", fmt::join(elements, ","));
}

std::string Price(uint64_t x) { return Text(static_cast<double>(x % 100000) / 100); }
double Mantissa(uint64_t x) { return 1 + std::ldexp(static_cast<double>(x % (1ULL << 52)), -52); }
std::string Fraction(uint64_t x) { return Text(std::ldexp(static_cast<double>(x >> 11), -53)); }
std::string Cents(const arrow::Decimal256& unscaled) { return '"' + unscaled.ToString(2) + '"'; }

std::vector<Sample> Integers() {
  const auto& i32 = arrow::int32();
  const auto& u32 = arrow::uint32();
  const Formula runs = [](int64_t i, Random&) { return Text(i % 1024 / 50 + (i < 1024 ? 0 : 10)); };
  const Formula sums = [sum = uint64_t{1'700'000'000'000'000'000}](int64_t, Random& x) mutable {
    return Text(sum += x() % 1000);
  };
  return {
      {"struct_int_3rows", i32, 3, 0, Listed({"1", "2", "3"})},
      {"primitive_int_random", i32, 6, 0,
       Listed({"42", "-987654321", "2147483647", "-1", "12345", "-2147483648"})},
      {"nullable_int_6rows", i32, 6, 0, Listed({"10", "null", "20", "null", "99999", "-7"})},
      {"constant_int_5rows", i32, 5, 0, Listed({"777"})},
      {"multi_col_4rows", i32, 4, 0, Listed({"100", "-50", "7", "999999"})},
      {"multi_col_4rows", arrow::int64(), 4, 0, Listed({"42"}), 0, 1},
      {"multi_col_4rows", i32, 4, 0, Listed({"1", "2", "3", "4"}), 0, 2},
      {"masked_int_1024rows", u32, 1024, 0,
       [](int64_t i, Random&) { return i % 5 == 0 ? "null" : Text(i); }},
      {"bitpacked_int_64rows", i32, 64, 0xC0FFEE, Below(100)},
      {"bitpacked_int_2048rows", i32, 2048, 0xBADC0FFEE, Below(100)},
      {"bitpacked_sliced_2000rows", i32, 2000, 0xBADC0FFEE, Below(100), 10},
      {"bitpacked_patches_2048rows", i32, 2048, 0xACEDFACE,
       [](int64_t i, Random& x) {
         return Text(i % 100 == 17 ? 1000000 + x() % 100000 : x() % 100);
       }},
      {"nullable_bitpacked_2048rows", i32, 2048, 0xCAFEBABEDEADBEEF,
       [](int64_t, Random& x) { return x() % 5 == 0 ? "null" : Text(x.state % 100); }},
      {"for_int_2048rows", i32, 2048, 0xDEADC0DE, Below(100, 1000000)},
      {"rle_int_2048rows", u32, 2048, 0, runs},
      {"rle_sliced_2000rows", u32, 2000, 0, runs, 10},
      {"rle_nullable_1024rows", u32, 1024, 0, Listed({"10", "null", "30"})},
      {"delta_diag", u32, 1024, 0, [](int64_t i, Random&) { return Text(i); }},
      {"delta_int_2048rows", arrow::uint64(), 2048, 0xDE17ADE17A, sums},
      {"delta_sliced_2000rows", arrow::uint64(), 2000, 0xDE17ADE17A, sums, 10},
      {"dict_int_64rows", i32, 64, 0xCAFEBABE, Chosen({"10001", "99999", "-42000", "7"})},
  };
}

std::vector<Sample> Floats() {
  const auto& f64 = arrow::float64();
  return {
      {"alp_double_2048rows", f64, 2048, 0xFEEDBEEF, [](int64_t, Random& x) { return Price(x()); }},
      {"nullable_alp_2048rows", f64, 2048, 0xFEEBDAED,
       [](int64_t, Random& x) { return x() % 5 == 0 ? "null" : Price(x.state); }},
      {"alp_patches_2048rows", f64, 2048, 0xBADBEEFFEEDFACE,
       [](int64_t i, Random& x) { return i % 100 == 19 ? Text(512 * Mantissa(x())) : Price(x()); }},
      {"alprd_double_2048rows", f64, 2048, 0xC0DEFACE,
       [](int64_t, Random& x) {
         const uint64_t bits = x();
         return Text(std::ldexp(Mantissa(bits), static_cast<int>((bits >> 52) % 64) - 32));
       }},
      {"pco_double_2048rows", f64, 2048, 0xCAFEF00DBEEFDEAD,
       [](int64_t, Random& x) { return Fraction(x()); }},
      {"pco_nullable_2048rows", f64, 2048, 0xCAFEF00DBEEFDEAD,
       [](int64_t i, Random& x) {
         const std::string value = Fraction(x());
         return i % 7 == 0 ? "null" : value;
       }},
  };
}

std::vector<Sample> Others() {
  const auto item = arrow::field("item", arrow::int32(), false);
  return {
      {"dict_string_64rows", arrow::utf8(), 64, 0xDEADBEEF,
       Chosen({R"("alpha")", R"("bravo")", R"("charlie")", R"("delta")", R"("echo")",
               R"("foxtrot")"})},
      {"string_col_5rows", arrow::utf8(), 5, 0,
       Listed({R"("alpha")", R"("be")", R"("γ-particle")", R"("")", R"("delta-9")"})},
      {"binary_col_64rows", arrow::binary(), 64, 0,
       [](int64_t i, Random&) {
         return fmt::format(R"("\u0010\u{:04x}\u0000\u0000\u0000\u0000\u0000\u0000")", i);
       }},
      {"fsst_string_64rows", arrow::utf8(), 64, 0,
       [](int64_t i, Random&) {
         return fmt::format(R"("user-event-{:04}-payload-{}")", i, 137 * i);
       }},
      {"decimal128_2048rows", arrow::decimal128(10, 2), 2048, 0xC0FFEEDECAF,
       [](int64_t, Random& x) { return Cents(static_cast<int64_t>(x() % 100000000) - 50000000); }},
      {"decimal256_2048rows", arrow::decimal256(40, 2), 2048, 0xC0FFEEDECAFBABE,
       [](int64_t, Random& x) {
         return Cents(arrow::Decimal256(static_cast<int64_t>(x())) * arrow::Decimal256(1LL << 60));
       }},
      {"date_days_2048rows", arrow::date32(), 2048, 0xDEC0DED1, Below(1825, 19723)},
      {"time_us_2048rows", arrow::time64(arrow::TimeUnit::MICRO), 2048, 0xC1A551C,
       Below(86400000000)},
      {"timestamp_us_2048rows", arrow::timestamp(arrow::TimeUnit::MICRO), 2048, 0xCAFED00D,
       Below(31536000000000, 1704067200000000)},
      {"fsl_int_2048rows", arrow::fixed_size_list(item, 3), 2048, 0xF15F00D5,
       [](int64_t, Random& x) { return ListOf(3, x); }},
      {"list_int_2048rows", arrow::list(item), 2048, 0x11575EED,
       [](int64_t, Random& x) { return ListOf(x() % 7, x); }},
  };
}

class VortexSamples : public test::SharedDataTest {
 protected:
  static VortexFile Open(const std::string& name) {
    return Unwrap(VortexFile::Open(test::SharedData("vortex") / (name + ".vortex")));
  }

  static void ExpectValues(const VortexFile& file, int column, const arrow::Array& expected) {
    const auto values = Unwrap(Unwrap(file.Column(column))->Flatten());
    ASSERT_OK(values->ValidateFull());
    EXPECT_TRUE(values->Equals(expected)) << expected.Diff(*values).substr(0, 400);

    const std::vector<int64_t> rows = {expected.length() - 1, 0, expected.length() / 2, 0};
    const auto taken = Unwrap(file.Take(rows, {column}))->column(0);
    for (size_t i = 0; i < rows.size(); ++i) {
      EXPECT_TRUE(taken->Slice(i, 1)->Equals(expected.Slice(rows[i], 1))) << "row " << rows[i];
    }
  }

  static void ExpectFormulas(const std::vector<Sample>& samples) {
    for (const Sample& sample : samples) {
      SCOPED_TRACE(sample.name);
      Random x{sample.seed};
      std::vector<std::string> rows(sample.first_row + sample.rows);
      for (size_t i = 0; i < rows.size(); ++i) rows[i] = sample.formula(i, x);
      const auto all = Unwrap(
          arrow::json::ArrayFromJSONString(sample.type, fmt::format("[{}]", fmt::join(rows, ","))));
      ExpectValues(Open(sample.name), sample.column, *all->Slice(sample.first_row));
      test::ExpectConforms(Open(sample.name).Column(sample.column), all->Slice(sample.first_row));
    }
  }
};

TEST_F(VortexSamples, Integers) { ExpectFormulas(Integers()); }
TEST_F(VortexSamples, Floats) { ExpectFormulas(Floats()); }
TEST_F(VortexSamples, OtherTypes) { ExpectFormulas(Others()); }

TEST_F(VortexSamples, Uuids) {
  Random x{0xDEADCAFEBABE1357};
  std::string bytes(2048 * 16, '\0');
  for (char& byte : bytes) byte = static_cast<char>(x() >> 32);
  const auto storage = std::make_shared<arrow::FixedSizeBinaryArray>(
      arrow::fixed_size_binary(16), 2048, arrow::Buffer::FromString(bytes));
  ExpectValues(Open("uuid_2048rows"), 0,
               *arrow::ExtensionType::WrapArray(arrow::extension::uuid(), storage));
}

TEST_F(VortexSamples, Chunks) {
  std::vector<int32_t> values(2'500'000);
  for (int32_t i = 0; i < std::ssize(values); ++i) values[i] = i + i / 1'000'000 * 1'000'000;
  ExpectValues(Open("chunked_int_3chunks"), 0,
               arrow::Int32Array(std::ssize(values), arrow::Buffer::Wrap(values)));
}

TEST_F(VortexSamples, NoneIsLeftOut) {
  std::set<std::string> tested = {"uuid_2048rows", "chunked_int_3chunks"};
  for (const auto& samples : {Integers(), Floats(), Others()}) {
    for (const Sample& sample : samples) tested.insert(sample.name);
  }
  std::set<std::string> present;
  for (const auto& entry : std::filesystem::directory_iterator(test::SharedData("vortex"))) {
    if (entry.path().extension() == ".vortex") present.insert(entry.path().stem());
  }
  EXPECT_EQ(tested, present);
}

}  // namespace
}  // namespace varlake

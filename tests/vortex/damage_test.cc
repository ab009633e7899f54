// Files that the record_*.py scripts had the Vortex reference write, whole and damaged.

#include <arrow/api.h>

#include <random>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/vortex.h"
#include "varlake/vortex/reader.h"

namespace varlake {
namespace {

/// A count of rows can be anything too.
constexpr int64_t kMostRows = 3000;

Status CheckValues(const Result<std::shared_ptr<arrow::Array>>& values) {
  if (values.ok()) {
    const Status status = (*values)->ValidateFull();
    // Arrow also checks these two ranges, on which no access depends.
    EXPECT_THAT(test::ErrorOf(status),
                testing::AnyOf("<ok>", testing::HasSubstr("does not fit in precision"),
                               testing::HasSubstr("not within the acceptable range")));
  }
  return values.status();
}

Status ReadAsScan(const std::string& path, int64_t size) {
  ARROW_ASSIGN_OR_RAISE(const ColumnarFile file,
                        OpenVortex({LocalStorage(), path, 0, size}, std::make_shared<ReadMeter>()));
  if (file.row_groups.empty()) return Status::OK();
  const RowGroup& rows = *file.row_groups[0];
  std::vector<ColumnUse> uses = {{{"v"}, {"a"}}, {{"v"}, {"b", 1U}}};
  for (const auto& field : file.schema->fields()) uses.push_back({{field->name()}});
  Status outcome;
  for (const ColumnUse& use : uses) {
    rows.RangeOf(use);
    const int64_t batch_rows = std::min(rows.BatchRows({&use, 1}), kMostRows);
    const Result<StoredBatch> batch = test::Unwrap(rows.ReadEncoded({&use, 1}, batch_rows))->Next();
    outcome &= batch.status();
    if (!batch.ok()) continue;
    for (const EncodedColumn& column : batch->encoded)
      outcome &= CheckValues(column.values->Flatten());
  }
  return outcome;
}

Status ReadSomeRows(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const VortexFile file, VortexFile::Open(path));
  const int64_t last = std::min(file.num_rows(), kMostRows) - 1;
  ARROW_ASSIGN_OR_RAISE(const auto rows, file.Take(std::vector{last / 3, last / 2, last}));
  for (const auto& column : rows->columns()) ARROW_RETURN_NOT_OK(CheckValues(column));
  return Status::OK();
}

/// Vortex has no checksums, so a changed byte may give another value. It must never give a crash, a
/// read outside a buffer or an array that Arrow finds invalid. --gtest_repeat tries other bytes.
/// Gives how many of the damaged files were refused.
int Spoil(const std::filesystem::path& original, int times) {
  static uint64_t seed = 0;
  std::mt19937_64 random(++seed);
  const test::TempDir folder;
  const std::string path = folder / "damaged.vortex";
  const std::string whole = test::ReadWholeFile(original);
  EXPECT_OK(ReadAsScan(original, std::ssize(whole)));
  int refused = 0;
  for (int i = 0; i < times; ++i) {
    std::string bytes = whole;
    std::string changes;
    for (uint64_t count = 1 + random() % 8; count > 0; --count) {
      const size_t place = random() % bytes.size();
      const std::array<uint64_t, 5> values = {0, 0xFF, random(), bytes[place] + 1U,
                                              bytes[place] - 1U};
      bytes[place] = static_cast<char>(values[random() % values.size()]);
      changes += fmt::format(" {}={}", place, test::ToHex({&bytes[place], 1}));
    }
    SCOPED_TRACE(original.string() + changes);
    test::WriteWholeFile(path, bytes);
    refused += (ReadAsScan(path, std::ssize(bytes)) & ReadSomeRows(path)).ok() ? 0 : 1;
  }
  return refused;
}

std::string Recording(const std::string& name) {
  return VARLAKE_SOURCE_DIR "/tests/vortex/recordings/" + name + ".vortex";
}

TEST(VortexRecording, MostlyNullStringsStaySparse) {
  const VortexFile file = test::Unwrap(VortexFile::Open(Recording("mostly_null")));
  const LazyArrayPtr notes = test::Unwrap(file.Column(0));
  EXPECT_EQ(notes->encoding(), LazyArray::Encoding::kSparse);
  EXPECT_EQ(test::Unwrap(notes->Slice(6, 36))->encoding(), LazyArray::Encoding::kConstant);
  arrow::StringBuilder expected;
  for (int i = 0; i < 65'536; ++i) {
    ASSERT_OK(i % 37 == 5 ? expected.Append(fmt::format("note {}", i)) : expected.AppendNull());
  }
  EXPECT_TRUE(test::Unwrap(notes->Flatten())->Equals(test::Unwrap(expected.Finish())));
  EXPECT_EQ(test::Unwrap(notes->At(42))->ToString(), "note 42");
}

TEST(VortexRecording, ZstdFramesShareADictionary) {
  const VortexFile file = test::Unwrap(VortexFile::Open(Recording("zstd_dictionary")));
  const auto lists = test::Unwrap(test::Unwrap(file.Column(0))->Flatten());
  arrow::StringBuilder expected;
  for (int i = 0; i < 70'000; ++i) {
    ASSERT_OK(expected.Append(i % 100 == 0 ? fmt::format("https://example.org/page/{}", i) : ""));
  }
  EXPECT_TRUE(static_cast<const arrow::ListArray&>(*lists).values()->Equals(
      test::Unwrap(expected.Finish())));
}

TEST(VortexDamage, ZstdDictionary) { EXPECT_GT(Spoil(Recording("zstd_dictionary"), 15), 2); }
TEST(VortexDamage, SparseFile) { EXPECT_GT(Spoil(Recording("mostly_null"), 100), 10); }
TEST(VortexDamage, DefaultFile) { EXPECT_GT(Spoil(Recording("default"), 60), 10); }
TEST(VortexDamage, CompactFile) { EXPECT_GT(Spoil(Recording("compact"), 60), 10); }

class VortexSampleDamage : public test::SharedDataTest {};

TEST_F(VortexSampleDamage, EveryFile) {
  int refused = 0;
  for (const auto& entry : std::filesystem::directory_iterator(test::SharedData("vortex"))) {
    if (entry.path().extension() == ".vortex") refused += Spoil(entry.path(), 15);
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace varlake

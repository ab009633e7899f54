#include "varlake/storage/storage.h"

#include <arrow/io/interfaces.h>
#include <arrow/json/from_string.h>

#include <random>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/storage/batch_store.h"

namespace varlake::test {
namespace {

TEST(LocalStorage, NeverCreatesOverAFile) {
  const TempDir folder;
  const auto storage = LocalStorage();
  ASSERT_OK(storage->Publish(folder / "a", "first"));
  EXPECT_TRUE(storage->Publish(folder / "a", "second").IsAlreadyExists());
  EXPECT_TRUE(storage->Create(folder / "a").status().IsAlreadyExists());
  EXPECT_EQ(ReadWholeFile(folder / "a"), "first");
  EXPECT_EQ(Unwrap(storage->List(folder.path())).size(), 1) << "a draft was left behind";
}

TEST(LocalStorage, WritesSmallAndLargePartsInOrder) {
  const TempDir folder;
  const auto file = Unwrap(LocalStorage()->Create(folder / "a"));
  std::string expected;
  for (const size_t size : {10, 200'000, 0, 60'000, 60'000, 1}) {
    const std::string part(size, static_cast<char>('a' + expected.size() % 23));
    ASSERT_OK(file->Write(part));
    expected += part;
    EXPECT_EQ(Unwrap(file->Tell()), expected.size());
  }
  ASSERT_OK(file->Close());
  EXPECT_EQ(ReadWholeFile(folder / "a"), expected);
}

TEST(LocalStorage, NamesThePathAndTheCause) {
  const TempDir folder;
  WriteWholeFile(folder / "file", "");
  EXPECT_ERROR(LocalStorage()->ReadAll(folder / "gone"), "gone: No such file");
  EXPECT_ERROR(LocalStorage()->CreateFolders(folder / "file/a"), "file: a file has that name");
  EXPECT_ERROR(StorageFor("gs://bucket/table"), "only local paths and s3://");
  EXPECT_OK(StorageFor("odd/a://b"));
}

TEST(BatchStore, GivesBackWhatExceedsItsMemory) {
  const auto type =
      arrow::struct_({arrow::field("a", arrow::list(arrow::utf8())),
                      arrow::field("d", arrow::dictionary(arrow::int32(), arrow::utf8()))});
  const auto column =
      Unwrap(arrow::json::ArrayFromJSONString(type, R"([{"a":["x",null],"d":"y"},null,{"a":[]}])"));
  const auto batch =
      arrow::RecordBatch::Make(arrow::schema({arrow::field("c", type)}), 3, {column});

  BatchStore store(Unwrap(BatchStore(1 << 20).Put(*batch)).bytes());
  const SpillableBatch kept = Unwrap(store.Put(*batch));
  const SpillableBatch spilled = Unwrap(store.Put(*batch->Slice(1)));
  EXPECT_TRUE(kept.in_memory());
  EXPECT_FALSE(spilled.in_memory());
  EXPECT_TRUE(Unwrap(kept.Load())->Equals(*batch));
  EXPECT_TRUE(Unwrap(spilled.Load())->Equals(*batch->Slice(1)));
}

TEST(BatchStore, GivesBackWhatItHasCompressedOrCouldNot) {
  std::string noise(64 << 10, '\0');
  for (std::mt19937 random(noise.size()); char& byte : noise) byte = static_cast<char>(random());
  BatchStore store(0, /*plain_budget=*/0);
  for (const std::string& bytes : {std::string(noise.size(), 'a'), noise}) {
    const auto column =
        std::make_shared<arrow::UInt8Array>(std::ssize(bytes), arrow::Buffer::FromString(bytes));
    const auto batch = arrow::RecordBatch::Make(arrow::schema({arrow::field("c", column->type())}),
                                                column->length(), {column});
    const SpillableBatch spilled = Unwrap(store.Put(*batch));
    EXPECT_EQ(spilled.bytes(), column->length());
    EXPECT_TRUE(Unwrap(spilled.Load())->Equals(*batch));
  }
}

}  // namespace
}  // namespace varlake::test

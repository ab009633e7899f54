#include <filesystem>
#include <future>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/stop.h"
#include "varlake/storage/failures.h"
#include "varlake/storage/storage.h"
#include "varlake/storage/ticker.h"

namespace varlake::test {
namespace {

namespace fs = std::filesystem;

class DiskLocks : public ::testing::Test {
 protected:
  /// Cancelled where it would have to wait.
  Result<std::unique_ptr<FileLock>> TryLock(Storage& storage) const {
    std::stop_source stop;
    stop.request_stop();
    const StopScope scope(stop.get_token());
    return storage.Lock(paths_);
  }

  void PutLockFile(std::string_view content, std::chrono::minutes age) const {
    WriteWholeFile(paths_.file, content);
    fs::last_write_time(paths_.file, fs::file_time_type::clock::now() - age);
  }

  const TempDir folder_;
  const LockPaths paths_{.own = folder_ / "own", .file = folder_ / "lock"};
  const std::shared_ptr<Storage> storage_ = LocalStorage();
};

TEST_F(DiskLocks, ShowJavaAFileAndKeepOutOurOwnHoweverOld) {
  auto lock = Unwrap(TryLock(*storage_));
  fs::last_write_time(paths_.file, fs::file_time_type::clock::now() - std::chrono::days(1));
  EXPECT_TRUE(TryLock(*LocalStorage()).status().IsCancelled());
  EXPECT_OK(storage_->PublishIfLocked(folder_ / "commit", ""));
  lock.reset();
  EXPECT_FALSE(fs::exists(paths_.file));
}

TEST_F(DiskLocks, TakeOverAtOnceFromADeadHolderAndClearItsDrafts) {
  auto lock = Unwrap(TryLock(*storage_));
  const std::string content = ReadWholeFile(paths_.file);
  lock.reset();
  PutLockFile(content, std::chrono::minutes(-60));
  WriteWholeFile(folder_ / ".1234.draft", "");
  EXPECT_OK(TryLock(*storage_));
  EXPECT_FALSE(fs::exists(folder_ / ".1234.draft"));
}

TEST_F(DiskLocks, WaitForJavaUnlessItIsLongGone) {
  for (const auto& [content, minutes, waits] :
       {std::tuple("{}", 9, true), {"{}", -60, true}, {"{}", 11, false}, {"", 1, false}}) {
    PutLockFile(content, std::chrono::minutes(minutes));
    EXPECT_EQ(TryLock(*storage_).status().IsCancelled(), waits) << minutes;
    EXPECT_EQ(fs::exists(paths_.file), waits);
  }
}

TEST_F(DiskLocks, DoNotCommitOrUnlockOnceJavaHasTakenOver) {
  auto lock = Unwrap(TryLock(*storage_));
  fs::remove(paths_.file);
  EXPECT_TRUE(IsOvertaken(storage_->PublishIfLocked(folder_ / "commit", "")));
  PutLockFile("{}", {});
  EXPECT_TRUE(IsOvertaken(storage_->PublishIfLocked(folder_ / "commit", "")));
  EXPECT_FALSE(fs::exists(folder_ / "commit"));
  lock.reset();
  EXPECT_EQ(ReadWholeFile(paths_.file), "{}");
}

TEST(Ticker, TicksAgainAndAgainAndEndsWithoutWaitingForTheNext) {
  std::promise<void> third;
  const std::jthread quick = StartTicker(std::chrono::milliseconds(1), [&, count = 0]() mutable {
    if (++count == 3) third.set_value();
  });
  third.get_future().wait();
  StartTicker(std::chrono::hours(1), [] { FAIL(); });
}

}  // namespace
}  // namespace varlake::test

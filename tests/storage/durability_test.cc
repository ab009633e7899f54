// That the real disk is told to keep what the tests on a disk in memory take as kept.

#include <arrow/io/interfaces.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <functional>
#include <future>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/storage/storage.h"

namespace {

/// Gives whether the sync succeeds.
std::function<bool(const std::filesystem::path&)>* on_sync = nullptr;
int whole_syncs = 0;

}  // namespace

/// Stands in for the C library's, in this program.
extern "C" int fsync(int descriptor) {
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  if (on_sync == nullptr || (*on_sync)(std::filesystem::read_symlink(link))) {
    return static_cast<int>(syscall(SYS_fsync, descriptor));
  }
  errno = EIO;
  return -1;
}

extern "C" int syncfs(int /*descriptor*/) noexcept {
  ++whole_syncs;
  return 0;
}

namespace varlake::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using Texts = std::vector<std::string>;

class Durability : public ::testing::Test {
 protected:
  Durability() { on_sync = &record_; }
  ~Durability() override { on_sync = nullptr; }

  /// What each sync since the last call has made durable: a file's content, or a folder's names.
  Texts Synced() { return std::exchange(synced_, {}); }

  const TempDir folder_;
  const std::shared_ptr<Storage> storage_ = LocalStorage();
  size_t syncs_that_succeed_ = SIZE_MAX;

 private:
  Texts synced_;
  std::function<bool(const fs::path&)> record_ = [this](const fs::path& path) {
    if (fs::is_directory(path)) {
      std::string names;
      for (const FileEntry& entry : Unwrap(storage_->List(path))) names += entry.name;
      synced_.push_back("names: " + names);
    } else {
      synced_.push_back(ReadWholeFile(path) + (fs::exists(folder_ / "a") ? " as a" : " unseen"));
    }
    return synced_.size() <= syncs_that_succeed_;
  };
};

TEST_F(Durability, WhatADeadHolderOfTheLockDidIsSyncedByTheNext) {
  const LockPaths paths{.own = folder_ / "own", .file = folder_ / "lock"};
  whole_syncs = 0;
  auto lock = Unwrap(storage_->Lock(paths));
  const std::string content = ReadWholeFile(paths.file);
  lock.reset();
  EXPECT_EQ(whole_syncs, 0);
  WriteWholeFile(paths.file, content);
  EXPECT_OK(storage_->Lock(paths));
  EXPECT_EQ(whole_syncs, 1);
}

TEST_F(Durability, AClosedFileIsSyncedAndThenItsName) {
  const auto file = Unwrap(storage_->Create(folder_ / "a"));
  ASSERT_OK(file->Write("all"));
  ASSERT_OK(file->Close());
  EXPECT_THAT(Synced(), ElementsAre("all as a", "names: a"));
}

TEST_F(Durability, APublishedFileIsSyncedBeforeItHasItsName) {
  for (const auto publish : {&Storage::Publish, &Storage::PublishIfLocked}) {
    ASSERT_OK(std::invoke(publish, storage_, folder_ / "a", "all"));
    EXPECT_THAT(Synced(), ElementsAre("all unseen", "names: a"));
    ASSERT_OK(storage_->Replace(folder_ / "a", folder_ / "b"));
    ASSERT_OK(storage_->Remove(folder_ / "b"));
    EXPECT_THAT(Synced(), ElementsAre("names: b", "names: "));
  }
}

TEST_F(Durability, EachNewFolderIsSyncedInItsParent) {
  ASSERT_OK(storage_->CreateFolders(folder_ / "a/b"));
  ASSERT_OK(storage_->RemoveTree(folder_ / "a"));
  EXPECT_THAT(Synced(), ElementsAre("names: a", "names: b", "names: "));
}

TEST_F(Durability, AFailedSyncIsAnError) {
  for (syncs_that_succeed_ = 0; syncs_that_succeed_ < 2; ++syncs_that_succeed_) {
    EXPECT_ERROR(storage_->Publish(folder_ / "a", "all"), "cannot sync");
    EXPECT_EQ(fs::remove(folder_ / "a"), syncs_that_succeed_ == 1);
    Synced();
    EXPECT_ERROR(Unwrap(storage_->Create(folder_ / "a"))->Close(), "cannot sync");
    fs::remove(folder_ / "a");
    Synced();
  }
}

// Linux reports a lost write to one sync only.
TEST_F(Durability, ALargeFileIsSyncedWhileWrittenAndAFailureOfThatIsNotForgotten) {
  using namespace std::chrono_literals;
  for (const bool succeeds : {true, false}) {
    std::promise<void> began;
    const std::future<void> has_begun = began.get_future();
    int syncs = 0;
    std::function<bool(const fs::path&)> first_may_fail = [&](const fs::path& /*path*/) {
      if (++syncs == 1) began.set_value();
      return succeeds || syncs != 1;
    };
    on_sync = &first_may_fail;
    const auto file = Unwrap(storage_->Create(folder_ / (succeeds ? "a" : "b")));
    ASSERT_OK(file->Write(std::string(size_t{9} << 20, 'x')));
    ASSERT_EQ(has_begun.wait_for(5min), std::future_status::ready);
    ASSERT_OK(file->Write("end"));
    if (succeeds) {
      EXPECT_OK(file->Close());
      EXPECT_EQ(syncs, 3) << "in the background, at the end, and its name";
    } else {
      EXPECT_ERROR(file->Close(), "cannot sync");
      EXPECT_ERROR(file->Close(), "cannot sync");
    }
  }
}

}  // namespace
}  // namespace varlake::test

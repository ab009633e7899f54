#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace varlake::test {

/// A path under the public test data: $VARLAKE_SHARED/data, or ../shared/data beside the checkout.
std::filesystem::path SharedData(std::string_view relative = "");

/// Base of tests that need SharedData(). Without it they are skipped, but fail in CI.
class SharedDataTest : public ::testing::Test {
 protected:
  void SetUp() override;
};

std::string ReadWholeFile(const std::filesystem::path& path);
void WriteWholeFile(const std::filesystem::path& path, std::string_view content);

std::string FromHex(std::string_view hex);
std::string ToHex(std::string_view bytes);

/// A new folder that is removed with its content on destruction.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  std::string path() const { return path_.string(); }
  std::string operator/(std::string_view name) const { return (path_ / name).string(); }

 private:
  std::filesystem::path path_;
};

}  // namespace varlake::test

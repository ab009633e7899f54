#include "support/files.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace varlake::test {

namespace fs = std::filesystem;

fs::path SharedData(std::string_view relative) {
  const char* shared = std::getenv("VARLAKE_SHARED");
  const fs::path root =
      shared != nullptr ? fs::path(shared) : fs::path(VARLAKE_SOURCE_DIR).parent_path() / "shared";
  return root / "data" / relative;
}

void SharedDataTest::SetUp() {
  if (fs::is_directory(SharedData())) return;
  ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs the test data in " << SharedData();
  GTEST_SKIP() << "no test data in " << SharedData();
}

std::string ReadWholeFile(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void WriteWholeFile(const fs::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << content).flush()) throw std::runtime_error("cannot write " + path.string());
}

std::string FromHex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i + 1 < hex.size(); i += 2) {
    bytes.push_back(static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16)));
  }
  return bytes;
}

std::string ToHex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return hex;
}

TempDir::TempDir() {
  std::string pattern = (fs::temp_directory_path() / "varlake-test-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace varlake::test

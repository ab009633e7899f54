#include "fuzz/fuzz.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

namespace varlake::fuzz {
namespace {

using Target = Status (*)(std::string_view);

Target target = nullptr;

struct Scratch {
  std::string path =
      std::filesystem::temp_directory_path() / fmt::format("varlake-fuzz-{}", getpid());

  Scratch() { std::filesystem::create_directories(path); }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

void Require(bool condition, std::string_view what) {
  if (condition) return;
  fmt::println(stderr, "requirement failed: {}", what);
  std::abort();
}

const std::string& ScratchFolder() {
  static const Scratch kScratch;
  return kScratch.path;
}

std::string AsFile(std::string_view bytes) {
  static const std::string kPath = ScratchFolder() + "/input";
  static std::ofstream file(kPath, std::ios::binary);
  // Truncating to nothing would make some file systems write to the disk each time.
  file.seekp(0) << bytes << std::flush;
  std::filesystem::resize_file(kPath, bytes.size());
  return kPath;
}

std::string_view TakePart(std::string_view& bytes, char separator) {
  const std::string_view part = bytes.substr(0, bytes.find(separator));
  bytes.remove_prefix(std::min(bytes.size(), part.size() + 1));
  return part;
}

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::map<std::string_view, Target> targets = {
      {"--variant", FuzzVariant}, {"--json", FuzzJson},      {"--expression", FuzzExpression},
      {"--avro", FuzzAvro},       {"--log", FuzzLog},        {"--timeline", FuzzTimeline},
      {"--vortex", FuzzVortex},   {"--parquet", FuzzParquet}};
  Require(*count > 1 && targets.contains((*arguments)[1]), "the first argument is --TARGET");
  target = targets.at((*arguments)[1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  ARROW_UNUSED(target({reinterpret_cast<const char*>(bytes), size}));
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)

}  // namespace varlake::fuzz

// The suite of tests/encoding, on the encodings and layouts that only a file has. Other tests
// compare whole columns with the reference's.

#include <filesystem>

#include "crafted.h"
#include "encoding/arrays.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex::crafted {
namespace {

using test::Unwrap;

TEST(VortexConformance, OfWhatTheReferenceWrote) {
  const std::filesystem::path folder = VARLAKE_SOURCE_DIR "/tests/vortex/recordings";
  for (const char* name : {"default.vortex", "compact.vortex", "zstd_dictionary.vortex"}) {
    const VortexFile file = Unwrap(VortexFile::Open(folder / name));
    for (int i = 0; i < file.schema()->num_fields(); ++i) {
      SCOPED_TRACE(testing::Message() << name << " " << file.schema()->field(i)->name());
      test::ExpectConforms(file.Column(i), Unwrap(Unwrap(file.Column(i))->Flatten()));
    }
  }
}

TEST(VortexConformance, OfAColumnThatIsFetchedChunkByChunk) {
  constexpr int64_t kChunks = 150;
  std::vector<Layout> chunks;
  std::string rows;
  for (int64_t i = 0; i < kChunks; ++i) {
    const std::string patch = std::to_string(i);
    chunks.push_back(Flat(3, Sparse(TextValue("x"), {1}, Strings({patch}))));
    rows += R"(,"x",")" + patch + R"(","x")";
  }
  const VortexFile file =
      Unwrap(Open(FileOf(TypeOf(arrow::utf8()), {"vortex.chunked", 3 * kChunks, chunks})));
  test::ExpectConforms(file.Column(0), test::Flat(arrow::utf8(), "[" + rows.substr(1) + "]"));
}

}  // namespace
}  // namespace varlake::vortex::crafted

#include "varlake/hudi/record_positions.h"

#include <algorithm>
#include <bit>
#include <string>

#include "varlake/hudi/byte_reader.h"
#include "varlake/util/base64.h"

namespace varlake::hudi {
namespace {

constexpr uint32_t kCookieWithoutRuns = 12346;
constexpr uint32_t kCookieWithRuns = 12347;
constexpr int64_t kLargestArray = 4096;
constexpr int64_t kBitmapWords = 1024;
/// A bitmap with runs has offsets only from so many containers on.
constexpr int64_t kFewestContainersWithOffsets = 4;

class BitmapReader {
 public:
  BitmapReader(std::string_view bytes, int64_t count) : in_(bytes), count_(count) {}

  Result<std::vector<int64_t>> Read() {
    for (auto left = in_.LittleEndian<uint64_t>(); left > 0 && in_.ok(); --left) {
      const auto high = in_.LittleEndian<int32_t>();
      ReadBucket(int64_t{high} * (int64_t{1} << 32));
    }
    if (std::ssize(positions_) != count_) in_.Fail("there are fewer than records");
    ARROW_RETURN_NOT_OK(in_.Finish());
    return std::move(positions_);
  }

 private:
  void Add(int64_t position) {
    if (std::ssize(positions_) == count_) return in_.Fail("there are more than records");
    if (position <= (positions_.empty() ? -1 : positions_.back())) {
      return in_.Fail("they do not ascend");
    }
    positions_.push_back(position);
  }

  void ReadBucket(int64_t high) {
    const auto cookie = in_.LittleEndian<uint32_t>();
    const bool has_runs = (cookie & 0xFFFF) == kCookieWithRuns;
    if (!has_runs && cookie != kCookieWithoutRuns) return in_.Fail("they are no Roaring bitmap");
    const int64_t containers = has_runs ? (cookie >> 16) + 1 : in_.LittleEndian<uint32_t>();
    const std::string_view is_run = in_.Take(has_runs ? (containers + 7) / 8 : 0);
    ByteReader headers(in_.Take(4 * containers));
    if (!has_runs || containers >= kFewestContainersWithOffsets) in_.Take(4 * containers);
    for (int64_t i = 0; i < containers && in_.ok(); ++i) {
      const int64_t first = high + (int64_t{headers.LittleEndian<uint16_t>()} << 16);
      const int64_t size = headers.LittleEndian<uint16_t>() + 1;
      if (has_runs && (static_cast<uint8_t>(is_run[i / 8]) >> (i % 8) & 1) != 0) {
        ReadRuns(first);
      } else if (size > kLargestArray) {
        ReadBits(first);
      } else {
        for (int64_t j = 0; j < size; ++j) Add(first + in_.LittleEndian<uint16_t>());
      }
    }
  }

  void ReadRuns(int64_t first) {
    for (int left = in_.LittleEndian<uint16_t>(); left > 0 && in_.ok(); --left) {
      const int64_t start = in_.LittleEndian<uint16_t>();
      const int64_t last = start + in_.LittleEndian<uint16_t>();
      if (last > UINT16_MAX) in_.Fail("a run leaves its container");
      for (int64_t low = start; low <= last && in_.ok(); ++low) Add(first + low);
    }
  }

  void ReadBits(int64_t first) {
    for (int64_t i = 0; i < kBitmapWords; ++i) {
      for (auto word = in_.LittleEndian<uint64_t>(); word != 0; word &= word - 1) {
        Add(first + i * 64 + std::countr_zero(word));
      }
    }
  }

  ByteReader in_;
  int64_t count_;
  std::vector<int64_t> positions_;
};

}  // namespace

Result<std::vector<int64_t>> DecodeRecordPositions(std::string_view header, int64_t count) {
  constexpr const char* kContext = "a block's record positions are damaged";
  const std::optional<std::string> bytes = DecodeBase64(header);
  if (!bytes) return Status::Invalid(kContext, ": they are not in base64");
  return WithContext(BitmapReader(*bytes, count).Read(), kContext);
}

}  // namespace varlake::hudi

#include "varlake/vortex/source.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

namespace varlake::vortex {

Result<InputPtr> Source::KeepOpen() const {
  const std::scoped_lock lock(mutex_);
  InputPtr input = input_.lock();
  if (input == nullptr) {
    ARROW_ASSIGN_OR_RAISE(input, open_());
    input_ = input;
  }
  return input;
}

Result<ByteRange> Source::CheckedRange(uint64_t offset, uint64_t length,
                                       int alignment_exponent) const {
  constexpr int kLargestExponent = 16;
  const auto size = static_cast<uint64_t>(size_);
  if (offset > size || length > size - offset) {
    return Status::Invalid("a segment of ", length, " bytes at offset ", offset,
                           " lies outside the file's ", size);
  }
  if (alignment_exponent > kLargestExponent) {
    return Status::Invalid("a segment asks to be aligned to 2^", alignment_exponent, " bytes");
  }
  return ByteRange{static_cast<int64_t>(offset), static_cast<int64_t>(length)};
}

Result<BufferPtr> Source::Read(ByteRange range) const {
  ARROW_ASSIGN_OR_RAISE(const InputPtr input, KeepOpen());
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, input->ReadAt(range.offset, range.length));
  if (bytes->size() != range.length) return Status::IOError("the file shrank while it was read");
  return bytes;
}

Result<BufferPtr> AlignedCopy(std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr copy, arrow::AllocateBuffer(std::ssize(bytes)));
  std::ranges::copy(bytes, copy->mutable_data_as<char>());
  return copy;
}

Result<BufferPtr> AlignedTo(int alignment, BufferPtr bytes) {
  if (bytes->address() % alignment == 0) return bytes;
  return AlignedCopy(std::string_view(*bytes));
}

}  // namespace varlake::vortex

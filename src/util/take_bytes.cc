#include "varlake/util/take_bytes.h"

#include <arrow/array/data.h>

#include <limits>

namespace varlake {

Status CheckColumnBytes(size_t size) {
  if (size <= std::numeric_limits<int32_t>::max()) return Status::OK();
  return Status::CapacityError("one column of a batch exceeds 2 GiB; use smaller batches");
}

Status AppendTakenBytes(const arrow::ArrayData& values, std::span<const int32_t> rows,
                        int32_t* ends, ByteBuffer& bytes) {
  const auto* offsets = values.GetValues<int32_t>(1);
  size_t end = bytes.size();
  for (size_t i = 0; i < rows.size(); ++i) {
    end += offsets[rows[i] + 1] - offsets[rows[i]];
    ends[i] = static_cast<int32_t>(end);
  }
  ARROW_RETURN_NOT_OK(CheckColumnBytes(end));
  if (end == bytes.size()) return Status::OK();

  const std::string_view source(*values.buffers[2]);
  bytes.Reserve(end - bytes.size() + kCopySlack);
  char* out = bytes.Extend(end - bytes.size());
  for (const int32_t row : rows) {
    const size_t start = offsets[row];
    const size_t size = offsets[row + 1] - start;
    if (start + size + kCopySlack <= source.size()) [[likely]] {
      CopyWithSlack(out, &source[start], size);
    } else {
      source.copy(out, size, start);
    }
    out += size;
  }
  return Status::OK();
}

}  // namespace varlake

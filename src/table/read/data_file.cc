#include "varlake/table/read/data_file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "varlake/parquet/reader.h"
#include "varlake/vortex/reader.h"
#include "varlake/vortex/signature.h"

namespace varlake {
namespace {

Result<bool> IsVortex(const FileRange& range, const std::shared_ptr<ReadMeter>& meter) {
  ARROW_ASSIGN_OR_RAISE(const auto file, range.Open(meter));
  ARROW_ASSIGN_OR_RAISE(const auto start, file->ReadAt(0, std::ssize(vortex::kMagic)));
  return vortex::HasSignature(std::string_view(*start));
}

}  // namespace

Result<ColumnarFile> OpenDataFile(const FileRange& range, const std::shared_ptr<ReadMeter>& meter) {
  // The name only says what to try first, which spares each well-named file a read.
  const bool named_vortex = range.path.ends_with(".vortex");
  const auto open = [&](bool as_vortex) {
    return as_vortex ? OpenVortex(range, meter) : OpenParquet(range, meter);
  };
  Result<ColumnarFile> file = open(named_vortex);
  if (file.ok() || IsVortex(range, meter).ValueOr(named_vortex) == named_vortex) return file;
  Result<ColumnarFile> other = open(!named_vortex);
  return other.ok() || !named_vortex ? other : file;
}

}  // namespace varlake

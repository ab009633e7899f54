#include "varlake/storage/spill_file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "varlake/storage/storage.h"

namespace varlake {

Result<Descriptor*> SpillFile::File() {
  return file_.Get([]() -> Result<Descriptor> {
    const char* setting = std::getenv("TMPDIR");
    const std::string folder = setting != nullptr && *setting != '\0' ? setting : "/tmp";
    const std::string name =
        "a temporary file in " + folder + " (set TMPDIR to use another folder)";
    std::string path = JoinPath(folder, "varlake-XXXXXX");
    const int number = mkostemp(path.data(), O_CLOEXEC);
    if (number < 0) return ErrnoError("create", name);
    unlink(path.c_str());
    return Descriptor(number, name);
  });
}

Result<SpillFile::Extent> SpillFile::Write(std::span<const std::string_view> parts) {
  ARROW_ASSIGN_OR_RAISE(const Descriptor* file, File());
  int64_t size = 0;
  for (const std::string_view part : parts) size += std::ssize(part);
  const Extent extent{.offset = end_.fetch_add(size), .size = size};
  int64_t offset = extent.offset;
  for (const std::string_view part : parts) {
    ARROW_RETURN_NOT_OK(file->WriteAt(offset, part));
    offset += std::ssize(part);
  }
  return extent;
}

Result<std::shared_ptr<arrow::Buffer>> SpillFile::Read(Extent extent) {
  ARROW_ASSIGN_OR_RAISE(const Descriptor* file, File());
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(extent.size));
  ARROW_ASSIGN_OR_RAISE(const int64_t size,
                        file->ReadAt(extent.offset, buffer->mutable_data(), extent.size));
  if (size != extent.size) return Status::IOError(file->path(), " is shorter than it was written");
  return buffer;
}

Result<std::string> SpillFile::Path() {
  ARROW_ASSIGN_OR_RAISE(const Descriptor* file, File());
  return "/dev/fd/" + std::to_string(file->number());
}

}  // namespace varlake

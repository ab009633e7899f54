#include "varlake/storage/descriptor.h"

#include "varlake/util/not_found.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace varlake {
namespace {

/// Repeats `transfer(bytes done)` until `size` bytes have moved or it gives 0. -1 on an error.
template <typename Transfer>
int64_t TransferFully(int64_t size, Transfer transfer) {
  int64_t done = 0;
  while (done < size) {
    const ssize_t moved = transfer(done);
    if (moved == 0) break;
    if (moved < 0 && errno != EINTR) return -1;
    if (moved > 0) done += moved;
  }
  return done;
}

}  // namespace

Status ErrnoError(std::string_view action, std::string_view path) {
  const int code = errno;
  const Status status = Status::FromArgs(
      code == EEXIST ? arrow::StatusCode::AlreadyExists : arrow::StatusCode::IOError, "cannot ",
      action, " ", path, ": ", std::generic_category().message(code));
  return code == ENOENT ? AsNotFound(status) : status;
}

Result<Descriptor> Descriptor::Open(const std::string& path, int flags) {
  const int number = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) return ErrnoError((flags & O_CREAT) != 0 ? "create" : "open", path);
  return Descriptor(number, path);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Result<int64_t> Descriptor::Read(void* out, int64_t size) const {
  const int64_t total = TransferFully(size, [&](int64_t done) {
    return read(number_, static_cast<char*>(out) + done, size - done);
  });
  if (total < 0) return ErrnoError("read", path_);
  return total;
}

Result<int64_t> Descriptor::ReadAt(int64_t offset, void* out, int64_t size) const {
  const int64_t total = TransferFully(size, [&](int64_t done) {
    return pread(number_, static_cast<char*>(out) + done, size - done, offset + done);
  });
  if (total < 0) return ErrnoError("read", path_);
  return total;
}

Status Descriptor::WriteAt(int64_t offset, std::string_view bytes) const {
  const int64_t total = TransferFully(std::ssize(bytes), [&](int64_t done) {
    return pwrite(number_, &bytes[done], bytes.size() - done, offset + done);
  });
  return total == std::ssize(bytes) ? Status::OK() : ErrnoError("write", path_);
}

Status Descriptor::Sync() const {
  return fsync(number_) == 0 ? Status::OK() : ErrnoError("sync", path_);
}

Status Descriptor::Close() {
  if (number_ < 0 || close(std::exchange(number_, -1)) == 0) return Status::OK();
  return ErrnoError("close", path_);
}

}  // namespace varlake

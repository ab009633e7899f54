#include "varlake/ingest/rejects.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "varlake/storage/storage.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

/// Unlike Descriptor::WriteAt(), this serves a pipe too.
Status Append(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return ErrnoError("write", file.path());
    if (count > 0) bytes.remove_prefix(count);
  }
  return Status::OK();
}

}  // namespace

void WriteReject(ByteBuffer& out, const std::string& input, InputPosition position,
                 std::string_view reason, std::string_view text) {
  out.Append(R"({"file":)");
  WriteJsonString(out, input);
  out.Append(fmt::format(R"(,"line":{},"reason":)", position.line));
  WriteJsonString(out, reason);
  out.Append(R"(,"text":)");
  WriteJsonString(out, text);
  if (!IsValidUtf8(text)) {
    out.Append(R"(,"base64":")");
    FormatBase64(out, text);
    out.AppendByte('"');
  }
  out.Append("}\n");
}

Result<std::unique_ptr<RejectsFile>> RejectsFile::Open(const std::string& path) {
  // Not quoted, since it may hold a secret.
  if (IsUrl(path)) return UsageError("the file for rejects must be local");
  ARROW_ASSIGN_OR_RAISE(Descriptor file, Descriptor::Open(path, O_WRONLY | O_CREAT | O_APPEND));
  return std::make_unique<RejectsFile>(std::move(file));
}

Status RejectsFile::Add(int64_t chunk, std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  early_.emplace(chunk, lines);
  for (; !early_.empty() && early_.begin()->first == next_chunk_; ++next_chunk_) {
    const std::string due = std::move(early_.extract(early_.begin()).mapped());
    is_dirty_ = is_dirty_ || !due.empty();
    ARROW_RETURN_NOT_OK(Append(file_, due));
  }
  return Status::OK();
}

Status RejectsFile::Sync() {
  const std::scoped_lock lock(mutex_);
  next_chunk_ = 0;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(file_.path(), error);
  if (!std::exchange(is_dirty_, false) || !std::filesystem::is_regular_file(path, error)) {
    return Status::OK();
  }
  ARROW_RETURN_NOT_OK(file_.Sync());
  ARROW_ASSIGN_OR_RAISE(const auto folder,
                        Descriptor::Open(path.parent_path(), O_RDONLY | O_DIRECTORY));
  return folder.Sync();
}

}  // namespace varlake

#include "varlake/table/caches/cache_files.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <tuple>

#include "varlake/hudi/links.h"
#include "varlake/util/bytes.h"
#include "varlake/util/hash.h"

namespace varlake {

Fingerprint& Fingerprint::Add(std::string_view text) {
  value_ = XXH3_64bits_withSeed(text.data(), text.size(), value_);
  return *this;
}

Fingerprint& Fingerprint::Add(const hudi::DataFile& file) {
  return Add(file.name).Add(BytesOf(file.size));
}

std::set<std::string> KeepOnly(Storage& storage, const std::string& folder,
                               const std::set<std::string>& wanted) {
  const size_t top = folder.rfind(".hoodie/");
  const auto is_own_folder = [&] {
    return !hudi::IsBehindLink(storage, folder.substr(0, top), folder.substr(top)).ValueOr(true);
  };
  std::set<std::string> present;
  for (const FileEntry& entry : storage.List(folder).ValueOr(std::vector<FileEntry>())) {
    if (wanted.contains(entry.name)) {
      present.insert(entry.name);
    } else if (is_own_folder()) {
      std::ignore = storage.Remove(JoinPath(folder, entry.name));
    }
  }
  return present;
}

Result<std::shared_ptr<arrow::Buffer>> ReadExactly(arrow::io::RandomAccessFile& file,
                                                   int64_t file_size, int64_t offset,
                                                   int64_t size) {
  if (offset < 0 || size < 0 || offset > file_size || size > file_size - offset) {
    return Status::Invalid(size, " bytes at ", offset, " lie outside the file");
  }
  ARROW_ASSIGN_OR_RAISE(auto bytes, file.ReadAt(offset, size));
  if (bytes->size() != size) return Status::IOError("the file has shrunk");
  return bytes;
}

}  // namespace varlake

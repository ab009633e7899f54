#include "fixtures.h"

#include <zlib.h>

#include <algorithm>
#include <filesystem>

#include "varlake/util/bytes.h"

namespace varlake::hudi {
namespace {

namespace fs = std::filesystem;

void WriteWithFolders(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  test::WriteWholeFile(path, content);
}

std::string Inflate(std::string packed, size_t size) {
  std::string plain(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_out = static_cast<uInt>(size)};
  EXPECT_EQ(inflateInit2(&stream, -MAX_WBITS), Z_OK);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  inflateEnd(&stream);
  return plain;
}

// The offsets are those of the zip format's end record, directory entry and local header.
void Unzip(const std::string& zip, const fs::path& folder) {
  const auto u16 = [&](size_t at) -> size_t { return Load<uint16_t>(&zip.at(at)); };
  const auto u32 = [&](size_t at) -> size_t { return Load<uint32_t>(&zip.at(at)); };
  const size_t end = zip.rfind("PK\x05\x06");
  size_t entry = u32(end + 16);
  for (size_t left = u16(end + 10); left > 0; --left) {
    const std::string name = zip.substr(entry + 46, u16(entry + 28));
    const size_t local = u32(entry + 42);
    const std::string data =
        zip.substr(local + 30 + u16(local + 26) + u16(local + 28), u32(entry + 20));
    if (!name.ends_with('/')) {
      WriteWithFolders(folder / name, u16(entry + 10) == 0 ? data : Inflate(data, u32(entry + 24)));
    }
    entry += 46 + u16(entry + 28) + u16(entry + 30) + u16(entry + 32);
  }
}

}  // namespace

const Datum& ExpectedTables() {
  static const Datum expected =
      Unwrap(ParseJson(test::ReadWholeFile(test::SharedData("hudi/expected.json"))));
  return expected["tables"];
}

TableLocation UnpackTable(std::string_view name, const test::TempDir& folder) {
  const Datum& facts = ExpectedTables()[name];
  Unzip(test::ReadWholeFile(test::SharedData("hudi/" + facts["zip"].text())), folder.path());
  return {LocalStorage(), folder / facts["table_dir"].text()};
}

Timeline LoadTimeline(const TableLocation& table) {
  return Unwrap(Timeline::Load(table, Unwrap(LoadTableConfig(table)).value()));
}

void TableTest::Configure(int version, const std::string& more) const {
  Put(".hoodie/hoodie.properties",
      "hoodie.database.name=default\nhoodie.table.name=v8_empty\nhoodie.table.checksum=640695144\n"
      "hoodie.table.type=MERGE_ON_READ\nhoodie.table.version=" +
          std::to_string(version) + "\n" + more);
}

void TableTest::Put(const std::string& relative, std::string_view content) const {
  WriteWithFolders(table_.Path(relative), content);
}

void TableTest::PutInstants(const Texts& names) const {
  const std::string folder = JoinPath(".hoodie", Load().config().timeline_folder);
  for (const std::string& name : names) Put(JoinPath(folder, name));
}

Texts TableTest::Files() const {
  Texts files;
  for (const auto& entry : fs::recursive_directory_iterator(table_.base_path)) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(table_.base_path));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace varlake::hudi

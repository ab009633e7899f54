#include "varlake/hudi/file_name.h"

#include <fmt/format.h>

#include <charconv>
#include <random>

#include "varlake/hudi/text.h"

namespace varlake::hudi {
namespace {

std::string_view ExtensionOf(BaseFormat format) {
  return format == BaseFormat::kVortex ? ".vortex" : ".parquet";
}

}  // namespace

std::string NewFileId() {
  std::random_device random;
  const auto bits = [&](int count) { return uint32_t{random()} >> (32 - count); };
  // A version 4 UUID.
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}-0", bits(32), bits(16), bits(12),
                     0x8000 | bits(14), bits(16), bits(32));
}

std::optional<BaseFileName> BaseFileName::Parse(std::string_view name) {
  const auto format =
      name.ends_with(ExtensionOf(BaseFormat::kVortex)) ? BaseFormat::kVortex : BaseFormat::kParquet;
  const std::string_view extension = ExtensionOf(format);
  if (name.starts_with('.') || !name.ends_with(extension)) return std::nullopt;
  const auto parts = Split(name.substr(0, name.size() - extension.size()), '_');
  if (parts.size() != 3 || parts[0].empty() || !IsDigits(parts[2])) return std::nullopt;
  return BaseFileName{.file_id = std::string(parts[0]),
                      .instant_time = std::string(parts[2]),
                      .write_token = std::string(parts[1]),
                      .format = format};
}

std::string BaseFileName::ToString() const {
  return fmt::format("{}_{}_{}{}", file_id, write_token, instant_time, ExtensionOf(format));
}

std::optional<LogFileName> LogFileName::Parse(std::string_view name) {
  const auto parts = Split(name, '.');
  if (parts.size() != 4 || !parts[0].empty() || parts[2] != "log") return std::nullopt;
  const auto head = Split(parts[1], '_');
  const auto tail = Split(parts[3], '_');
  if (head.size() != 2 || head[0].empty() || !IsDigits(head[1])) return std::nullopt;
  if (tail.size() > 2 || !IsDigits(tail[0])) return std::nullopt;
  if (tail.size() == 2 && !std::ranges::all_of(Split(tail[1], '-'), IsDigits)) return std::nullopt;

  LogFileName log{.file_id = std::string(head[0]),
                  .instant_time = std::string(head[1]),
                  .write_token = std::string(tail.size() == 2 ? tail[1] : "")};
  const auto parsed = std::from_chars(tail[0].begin(), tail[0].end(), log.version);
  return parsed.ec == std::errc() ? std::optional(log) : std::nullopt;
}

std::string LogFileName::ToString() const {
  return fmt::format(".{}_{}.log.{}{}{}", file_id, instant_time, version,
                     write_token.empty() ? "" : "_", write_token);
}

}  // namespace varlake::hudi

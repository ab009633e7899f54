#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace varlake::hudi {

/// A random id for a new file group: `<uuid>-0`.
std::string NewFileId();

/// In the order of varlake::FileFormat.
enum class BaseFormat : uint8_t { kParquet, kVortex };

/// `<file id>_<token>_<instant time>.parquet`, or `.vortex`
struct BaseFileName {
  std::string file_id;
  std::string instant_time;
  /// Tells apart the attempts of a retried task.
  std::string write_token = "0-0-0";
  BaseFormat format = BaseFormat::kParquet;

  /// Nothing if the name is not that of a base file in one of these formats.
  static std::optional<BaseFileName> Parse(std::string_view name);
  std::string ToString() const;
};

/// The write token of the base file without rows that ends a replaced file group.
inline constexpr const char* kRetirementToken = "999999999-0-0";

inline bool IsRetirement(std::string_view name) {
  const std::optional<BaseFileName> base = BaseFileName::Parse(name);
  return base && base->write_token == kRetirementToken;
}

/// `.<file id>_<instant time>.log.<version>_<token>`
struct LogFileName {
  std::string file_id;
  /// From table version 8 the write that made the file; before, the slice's base instant.
  std::string instant_time;
  int version = 1;
  std::string write_token = "0-0-0";

  /// Nothing if the name is not that of a data log. Change files and checksums are not.
  static std::optional<LogFileName> Parse(std::string_view name);
  std::string ToString() const;
};

}  // namespace varlake::hudi

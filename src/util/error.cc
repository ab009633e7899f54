#include "varlake/util/error.h"

#include <fmt/format.h>

#include <memory>

#include "varlake/util/characters.h"

namespace varlake {
namespace {

class UsageDetail : public arrow::StatusDetail {
 public:
  static constexpr std::string_view kTypeId = "varlake::usage";
  const char* type_id() const override { return "varlake::usage"; }
  std::string ToString() const override { return "wrong usage"; }
};

}  // namespace

Status AsUsageError(const Status& status) {
  return status.ok() ? status : status.WithDetail(std::make_shared<UsageDetail>());
}

bool IsUsageError(const Status& status) {
  return status.detail() != nullptr && status.detail()->type_id() == UsageDetail::kTypeId;
}

std::string Quoted(std::string_view text) {
  size_t shown = std::min<size_t>(text.size(), 80);
  while (shown > 0 && shown < text.size() && ContinuesCharacter(text[shown])) --shown;
  std::string quoted = "'";
  for (const char c : text.substr(0, shown)) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte < 0x20 || byte == 0x7F) {
      quoted += fmt::format("\\x{:02X}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + (shown < text.size() ? "...'" : "'");
}

}  // namespace varlake

#include "varlake/storage/failures.h"

#include <memory>

namespace varlake {
namespace {

constexpr const char* kOvertaken = "varlake::overtaken";
constexpr const char* kOutcomeUnknown = "varlake::outcome-unknown";

class FailureKind : public arrow::StatusDetail {
 public:
  explicit FailureKind(const char* name) : name_(name) {}
  const char* type_id() const override { return name_; }
  std::string ToString() const override { return name_; }

 private:
  const char* name_;
};

Status As(const char* kind, const Status& status) {
  return status.ok() ? status : status.WithDetail(std::make_shared<FailureKind>(kind));
}

bool Is(std::string_view kind, const Status& status) {
  return status.detail() != nullptr && status.detail()->type_id() == kind;
}

}  // namespace

Status AsOvertaken(const Status& status) { return As(kOvertaken, status); }
bool IsOvertaken(const Status& status) { return Is(kOvertaken, status); }

Status AsOutcomeUnknown(const Status& status) { return As(kOutcomeUnknown, status); }
bool IsOutcomeUnknown(const Status& status) { return Is(kOutcomeUnknown, status); }

}  // namespace varlake

#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <string>
#include <string_view>
#include <utility>

namespace varlake {

using arrow::Result;
using arrow::Status;

/// Puts what this layer knows in front of an error: "a.parquet: " + "row 7: ...".
template <typename... Parts>
Status WithContext(const Status& status, Parts&&... context) {
  if (status.ok()) return status;
  return status.WithMessage(std::forward<Parts>(context)..., ": ", status.message());
}

template <typename T, typename... Parts>
Result<T> WithContext(Result<T> result, Parts&&... context) {
  if (result.ok()) return result;
  return WithContext(result.status(), std::forward<Parts>(context)...);
}

/// Variant bytes or shredded columns that break the specification, under Spark's name for that.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] Status MalformedVariant(Parts... cause) {
  return Status::Invalid("[MALFORMED_VARIANT] ", std::move(cause)...);
}

/// Marks an error as the caller's mistake in an option or expression, not a fault in the data.
Status AsUsageError(const Status& status);
bool IsUsageError(const Status& status);

template <typename T>
Result<T> AsUsageError(Result<T> result) {
  if (result.ok()) return result;
  return AsUsageError(result.status());
}

template <typename... Parts>
Status UsageError(Parts&&... cause) {
  return AsUsageError(Status::Invalid(std::forward<Parts>(cause)...));
}

/// Text from the input, fit for a message: in quotes, shortened, control characters escaped.
std::string Quoted(std::string_view text);

}  // namespace varlake

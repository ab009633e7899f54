#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "varlake/abi/named_options.h"
#include "varlake/c_api.h"

// What the functions of the C ABI share.

namespace varlake::c_calls {

/// This thread's varlake_message().
std::string& LastMessage();

/// No exception may unwind into C.
VarlakeStatus Call(std::initializer_list<const void*> required,
                   const std::function<Status()>& work);

/// The same, with the storage options that are among `options` in force.
VarlakeStatus Call(std::initializer_list<const void*> required, const char* const* options,
                   const std::function<Status()>& work);

std::vector<std::string> ListOf(const char* const* texts);

/// All but the storage options.
Result<NamedValues> NamedValuesOf(const char* const* options);

template <typename Options>
Result<Options> Parse(const char* const* options) {
  ARROW_ASSIGN_OR_RAISE(const NamedValues values, NamedValuesOf(options));
  return OptionsFrom<Options>(values);
}

template <typename Summary>
Status KeepWarnings(const Result<Summary>& summary) {
  ARROW_RETURN_NOT_OK(summary);
  LastMessage().clear();
  for (const std::string& warning : summary->warnings) LastMessage() += warning + "\n";
  return Status::OK();
}

/// `out` may be null.
Status Report(const Result<WriteSummary>& summary, VarlakeWriteSummary* out);

}  // namespace varlake::c_calls

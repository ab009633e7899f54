#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include "varlake/abi/named_options.h"
#include "varlake/stop.h"
#include "varlake/table.h"
#include "varlake/util/error.h"
#include "varlake/util/storage_options.h"

// How Python calls the library: without the GIL, open to Ctrl-C, and with typed errors.

namespace varlake::python {

namespace nb = nanobind;

/// Throws the class of varlake.errors that stands for the status. Needs the GIL.
[[noreturn]] void Raise(const Status& status);

inline void Check(const Status& status) {
  if (!status.ok()) Raise(status);
}

template <typename T>
T Check(Result<T> result) {
  if (!result.ok()) Raise(result.status());
  return std::move(result).ValueUnsafe();
}

/// For the StorageScope of a call.
inline StorageOptions StorageIn(NamedValues given) { return TakeStorageOptions(given); }

template <typename Options>
Options Parse(NamedValues given) {
  TakeStorageOptions(given);
  return Check(OptionsFrom<Options>(given));
}

/// Runs `work`, which gives a Status or Result, while other Python threads run.
template <typename Work>
auto WithoutGil(Work work) {
  return Check([&] {
    const nb::gil_scoped_release released;
    return work();
  }());
}

/// What the thread that waits for a long call shares with the one that makes it.
class Job {
 public:
  template <typename Work>
  auto Run(Work work) {
    const StopScope scope(stop_.get_token());
    return WithoutGil(std::move(work));
  }

  void Stop() { stop_.request_stop(); }

  /// For an option `on_progress`.
  std::function<void(const Progress&)> Reporter();
  std::optional<Progress> progress() const;

  /// Unless None, is given the fields of each commit's summary, and says whether to go on.
  nb::object on_commit = nb::none();

 private:
  std::stop_source stop_;
  mutable std::mutex mutex_;
  std::optional<Progress> progress_;
};

/// Names and messages come from files, and so need not be UTF-8.
nb::str Text(std::string_view bytes);
nb::list Texts(const std::vector<std::string>& texts);

void BindJob(nb::module_& module);
void BindReaders(nb::module_& module);
void BindTables(nb::module_& module);
void BindKernels(nb::module_& module);
void BindVortexFile(nb::module_& module);

}  // namespace varlake::python

#pragma once

#include <parquet/exception.h>

#include <exception>

#include "varlake/util/error.h"

namespace varlake {

/// Runs code that calls Arrow's Parquet classes, which report errors by exceptions.
template <typename Function>
auto GuardParquet(Function function) -> decltype(function()) {
  try {
    return function();
  } catch (const parquet::ParquetStatusException& error) {
    return error.status();
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory("out of memory");
  } catch (const std::exception& error) {
    return Status::IOError(error.what());
  }
}

}  // namespace varlake

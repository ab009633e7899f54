#pragma once

#include <stop_token>

#include "varlake/export.h"

namespace varlake {

/// \brief While it lives, this thread's calls into Varlake give up once `token` is asked to stop.
///
/// Such a call soon returns Cancelled, and leaves a table as any failure does: whole, with no part
/// of the commit that it was making. One that has already committed returns its summary. Waiting
/// for another writer, or for a reader's next batch, ends too. Scopes nest.
class VARLAKE_EXPORT StopScope {
 public:
  explicit StopScope(std::stop_token token);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

 private:
  std::stop_token outer_;
};

}  // namespace varlake

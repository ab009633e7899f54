#pragma once

#include <memory>
#include <string>
#include <thread>

#include "varlake/hudi/timeline.h"

namespace varlake::hudi {

/// Keeps `.hoodie/.heartbeat/<instant>` fresh while it lives, and then removes it. Java's writers
/// roll back a pending write whose heartbeat is missing or old.
class Heartbeat {
 public:
  static Result<std::unique_ptr<Heartbeat>> Start(const TableLocation& table,
                                                  const std::string& instant_time);

  /// Of a write whose process is gone.
  static Status Remove(const TableLocation& table, const std::string& instant_time);

  /// Removes Varlake's heartbeats that belong to no pending write. Needs the table's lock.
  static Status RemoveLeftovers(const Timeline& timeline);

  Heartbeat(std::shared_ptr<Storage> storage, std::string path);
  ~Heartbeat();

 private:
  const std::shared_ptr<Storage> storage_;
  const std::string path_;
  std::jthread beats_;
};

}  // namespace varlake::hudi

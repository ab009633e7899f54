#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/string_interner.h"

namespace varlake {

/// A slice's log records folded by key, as Hudi's mergers do it: the greater ordering value wins,
/// and on a tie the later record. Ordering values are as EncodeOrdering() gives them.
class LogMerge {
 public:
  static constexpr int32_t kDeleted = -1;

  /// What the logs say about a key in the end.
  struct Outcome {
    /// Nothing for a delete that applies whatever is stored.
    std::optional<std::string> ordering;
    /// Where the winning row is, as the caller numbers them; or kDeleted.
    int32_t row_group = kDeleted;
    int32_t row = 0;

    bool Replaces(std::string_view stored_ordering) const {
      return !ordering || *ordering >= stored_ordering;
    }
  };

  /// Records must come in merge order.
  void Add(std::string_view key, Outcome record) {
    const uint32_t id = keys_.Intern(key);
    if (id == outcomes_.size()) {
      outcomes_.push_back(std::move(record));
      return;
    }
    Outcome& earlier = outcomes_[id];
    // After an unconditional delete, any row starts afresh, and another delete adds nothing.
    if (earlier.ordering ? record.Replaces(*earlier.ordering) : record.row_group != kDeleted) {
      earlier = std::move(record);
    }
  }

  /// An index into outcomes().
  std::optional<uint32_t> Find(std::string_view key) const { return keys_.Find(key); }
  const std::vector<Outcome>& outcomes() const { return outcomes_; }

 private:
  StringInterner keys_;
  std::vector<Outcome> outcomes_;
};

}  // namespace varlake

#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace varlake {

struct PlanNode;

/// Which of an object's fields a row has anything to say about: a value, or a NULL group.
///
/// Most fields are absent from most rows, in a pattern that the processor cannot guess. So their
/// bitmaps are turned, 64 rows at a time, into a set of fields for each row.
class FieldPresence {
 public:
  FieldPresence() = default;
  /// `rows` is the length of the fields' arrays.
  FieldPresence(std::vector<const PlanNode*> fields, int64_t rows);

  const PlanNode& field(size_t number) const { return *fields_[number]; }

  /// A bit for each field. Valid until the next call.
  std::span<const uint64_t> InRow(int64_t row) const {
    if (row / kBlockRows != block_) LoadBlock(row / kBlockRows);
    return std::span(sets_).subspan(row % kBlockRows * words_, words_);
  }

 private:
  static constexpr int64_t kBlockRows = 64;

  void LoadBlock(int64_t block) const;

  std::vector<const PlanNode*> fields_;
  int64_t rows_ = 0;
  size_t words_ = 0;
  mutable int64_t block_ = -1;
  mutable std::vector<uint64_t> sets_;
};

}  // namespace varlake

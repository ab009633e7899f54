#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "varlake/expr/statistics.h"
#include "varlake/vortex/arrays/segment.h"
#include "varlake/vortex/dtype.h"

namespace varlake::vortex {

using DTypePtr = std::shared_ptr<const DType>;

/// More rows than any array has, and few enough that sums of counts cannot overflow.
inline constexpr int64_t kMostRows = int64_t{1} << 46;

Result<int64_t> CheckedCount(uint64_t count);

DTypePtr ChildType(const DTypePtr& parent, size_t index);
DTypePtr SharedType(PType ptype, bool nullable = false);
DTypePtr SharedType(DType::Kind kind, bool nullable = false);

/// One encoding in a segment's tree, with the type and length that its parent gives it. Nothing of
/// it has been fetched or checked. Must not outlive the segment.
class ArrayNode {
 public:
  static Result<ArrayNode> Make(Segment& segment, const fb::ArrayNode& stored, DTypePtr dtype,
                                int64_t length);

  std::string_view id() const { return id_; }
  const DTypePtr& dtype() const { return dtype_; }
  int64_t length() const { return length_; }
  std::string_view metadata() const;
  int64_t child_count() const;
  int64_t buffer_count() const;

  Result<ArrayNode> Child(int64_t index, DTypePtr dtype, int64_t length) const;
  Result<BufferPtr> Buffer(int64_t index) const;

  /// See Segment.
  Result<int64_t> Fetch() const { return segment_->FetchBeneath(*stored_); }
  ReadMeter& meter() const { return segment_->source().meter(); }

  /// Whether that is plain without decoding.
  bool IsAllNull() const;

  /// What the writer noted, if anything.
  ValueRange Range() const;

 private:
  ArrayNode() = default;
  std::optional<uint64_t> NullCount() const;

  Segment* segment_ = nullptr;
  const fb::ArrayNode* stored_ = nullptr;
  std::string_view id_;
  DTypePtr dtype_;
  int64_t length_ = 0;
};

}  // namespace varlake::vortex

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace varlake::expr {

/// What a condition gave for arrays that are still alive, so that a dictionary which many batches
/// share is tested once. It knows an array by its buffers, and does not keep them. Safe to share.
class AnswerMemo {
 public:
  /// Null if there is none.
  std::shared_ptr<arrow::Array> Find(const arrow::ArrayData& values);
  void Add(const arrow::ArrayData& values, std::shared_ptr<arrow::Array> answers);

 private:
  struct Entry {
    bool IsOf(const arrow::ArrayData& values) const;

    std::shared_ptr<arrow::DataType> type;
    int64_t offset = 0;
    std::vector<std::weak_ptr<arrow::Buffer>> buffers;
    std::shared_ptr<arrow::Array> answers;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace varlake::expr

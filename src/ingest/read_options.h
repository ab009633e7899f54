#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "varlake/table.h"
#include "varlake/variant/path.h"
#include "varlake/variant_options.h"

namespace varlake {

struct ReadOptions {
  /// These four are as in DocumentOptions.
  InputFormat format = InputFormat::kAuto;
  std::string records;
  std::string rejects;
  bool strict = false;
  /// Files are still being written, so a last document that is cut short is left for a later run.
  bool may_grow = false;
  /// Debezium's events are documents like any other, once their values are decoded.
  bool keeps_envelopes = false;
  /// The table's key, if that is one path. A Kafka message's key may then be just its value.
  VariantPath sole_key;
  /// RecentDeletes::Unanswered() of the table's last write.
  std::string unanswered_deletes;
  /// For staging: each row keeps its InputPosition.
  bool keeps_positions = false;
  /// The columns of a table of whole documents. Rows that have only these, as a scan of it gives
  /// them, stand for the documents in their column `data`.
  std::vector<std::string> table_columns;
  KeyOrder key_order = KeyOrder::kUtf8;
  size_t chunk_bytes = size_t{2} << 20;
  /// Called with the documents so far, never from two threads at once.
  std::function<void(int64_t documents, std::optional<double> fraction)> on_progress;
};

}  // namespace varlake

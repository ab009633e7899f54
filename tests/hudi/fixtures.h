#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/hudi/datum.h"
#include "varlake/hudi/log_reader.h"
#include "varlake/hudi/timeline.h"

namespace varlake::hudi {

using test::Unwrap;
using Texts = std::vector<std::string>;

/// What expected.json says of each Spark-written table, by name.
const Datum& ExpectedTables();

/// Unpacks a Spark-written table beneath `folder`.
TableLocation UnpackTable(std::string_view name, const test::TempDir& folder);

Timeline LoadTimeline(const TableLocation& table);

/// A table in a temporary folder, whose files a test lays out by hand.
class TableTest : public ::testing::Test {
 protected:
  /// Writes hoodie.properties for `version`, followed by `more` lines.
  void Configure(int version, const std::string& more = "") const;
  void Put(const std::string& relative, std::string_view content = "") const;
  /// Puts empty files on the timeline.
  void PutInstants(const Texts& names) const;
  /// Every file beneath the base path, sorted.
  Texts Files() const;
  Timeline Load() const { return LoadTimeline(table_); }

  test::TempDir folder_;
  TableLocation table_{LocalStorage(), folder_ / "table"};
};

}  // namespace varlake::hudi

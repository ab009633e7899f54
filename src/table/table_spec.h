#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/shredding/layout.h"
#include "varlake/table.h"
#include "varlake/util/error.h"
#include "varlake/variant/path.h"

namespace varlake {

/// A value that is taken from each document as its key, ordering or partition, or several of those.
struct PathColumn {
  VariantPath path;
  /// The column holds not the value but its day in UTC, as `2024-11-21`.
  bool day = false;
  std::string name;
  /// It is a column of the declared schema already, and so is not added to it.
  bool declared = false;
  bool in_key = false;
  bool in_ordering = false;
  bool in_partition = false;

  /// For messages: `the key $.id`.
  std::string Describe() const;
};

/// What a table remembers of the options that it was created with.
struct TableSpec {
  /// For a new table. Errors are usage errors.
  static Result<TableSpec> FromOptions(const WriteOptions& options);

  /// For a table that exists. Refuses one that Varlake did not create.
  static Result<TableSpec> Load(const hudi::TableLocation& table);

  /// To be called before the table is created, with other writers kept out.
  Status Save(const hudi::TableLocation& table) const;

  /// Fails if `options` contradict the table.
  Status CheckAgreement(const WriteOptions& options) const;

  /// Whether documents give the same rows, keys and partitions under both.
  bool MakesSameRows(const TableSpec& other) const;

  /// The layouts that are forced in one run. Its own entries beat the table's.
  Result<Layouts> LayoutsFor(const std::vector<std::string>& shredding) const;

  std::vector<std::string> NamesOf(const std::vector<size_t>& indices) const;

  /// As they were given.
  WriteOptions options;
  /// The columns that documents fill.
  std::shared_ptr<arrow::Schema> document_schema;
  std::vector<PathColumn> columns;
  /// Indices into `columns`.
  std::vector<size_t> key;
  std::vector<size_t> ordering;
  std::vector<size_t> partition;
};

/// A path in Varlake's own folder of a table, which other engines ignore.
std::string AuxPath(const hudi::TableLocation& table, std::string_view name = "");

}  // namespace varlake

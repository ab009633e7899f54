#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/shredding/layout.h"
#include "varlake/table.h"
#include "varlake/table/snapshot.h"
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
  /// It is the last that decides an order, and kRemainderColumn has what it cannot hold.
  bool keeps_remainder = false;
  /// It is `_hoodie_is_deleted`, and a row in which that is true deletes its key.
  bool marks_deletes = false;

  /// Null if the schema lacks it. A declared column may be a struct's member.
  std::shared_ptr<arrow::Field> FieldIn(const arrow::Schema& schema) const;

  /// For messages: `the key $.id`.
  std::string Describe() const;
};

/// What a table remembers of the options that it was created with.
struct TableSpec {
  /// For a new table. Errors are usage errors.
  static Result<TableSpec> FromOptions(const WriteOptions& options);

  /// For a table that exists, with the columns that it has now.
  static Result<TableSpec> Load(const Snapshot& table);

  /// To be called before the table is created, with other writers kept out.
  Status Save(const hudi::TableLocation& table) const;

  /// Takes the columns that a later write adds or widens. Fails if it contradicts the table.
  Status Adopt(const WriteOptions& given);

  /// Whether documents give the same rows, keys and partitions under both.
  bool MakesSameRows(const TableSpec& other) const;

  /// The layouts that are forced in one run. Its own entries beat the table's.
  Result<Layouts> LayoutsFor(const std::vector<std::string>& shredding) const;

  std::vector<std::string> NamesOf(const std::vector<size_t>& indices) const;

  bool declares_columns() const { return !options.documents.schema.empty(); }

  /// Another engine created the table.
  bool is_foreign = false;
  /// As they were given.
  WriteOptions options;
  /// The columns that documents fill.
  std::shared_ptr<arrow::Schema> document_schema;
  /// The table's, with meta columns. Null for a new one.
  std::shared_ptr<arrow::Schema> stored_schema;
  std::vector<PathColumn> columns;
  /// Indices into `columns`.
  std::vector<size_t> key;
  std::vector<size_t> ordering;
  std::vector<size_t> partition;
};

/// A path in Varlake's own folder of a table, which other engines ignore.
std::string AuxPath(const hudi::TableLocation& table, std::string_view name = "");

}  // namespace varlake

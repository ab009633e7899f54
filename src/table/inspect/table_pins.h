#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "varlake/file_format.h"
#include "varlake/hudi/table_location.h"
#include "varlake/shredding/layout.h"
#include "varlake/variant/path.h"

namespace varlake {

/// The paths that a table keeps shredded however rare they are.
class TablePins {
 public:
  struct Entry {
    /// Of its Variant; see Layouts.
    std::string place;
    VariantPath path;
    /// Null if each file's values decide.
    Layout type;

    /// `data:tags[].id`
    std::string PathText() const;
    /// The same, with `::bigint` if it has a type.
    std::string Text() const;
  };

  /// None if the table has none, or does not exist.
  static Result<TablePins> Load(const hudi::TableLocation& table);

  /// In one step. The caller keeps other writers out.
  Status Save(const hudi::TableLocation& table) const;

  /// A pin of a known path replaces that one. `forced` has the layouts that the table does not
  /// infer, where a pin would have no effect. Errors are usage errors.
  Status Add(const std::vector<std::string>& texts, const arrow::Schema& schema,
             const Layouts& forced, FileFormat format);
  Status Remove(const std::vector<std::string>& texts, const arrow::Schema& schema);

  /// `forced`, with the pins of those Variants that it leaves to inference.
  Result<Layouts> AddTo(Layouts forced, const arrow::Schema& schema) const;

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// Whether a file with this schema has columns for all the pins among the layouts.
bool HasPins(const arrow::Schema& stored, const Layouts& layouts);

}  // namespace varlake

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "varlake/shredding/field_ids.h"
#include "varlake/shredding/rebuild_plan.h"
#include "varlake/shredding/rebuild_sinks.h"
#include "varlake/variant_options.h"

namespace varlake {

/// The unshredder: turns one row of a shredded group after another back into a Variant, checking
/// the options' policies as it goes. Not thread-safe.
class Rebuilder {
 public:
  struct Encoded {
    std::string_view metadata;
    std::string_view value;
  };

  Rebuilder(RebuildPlan plan, const UnshredOptions& options);

  /// The value that the row must have, as a root or a list element must. `metadata` is parsed only
  /// if the value needs it, and must last as long as the rebuilder. The result is valid until the
  /// next call. An error names the path.
  Result<Encoded> Rebuild(std::string_view metadata, int64_t row);

 private:
  template <typename Sink>
  Status AppendRequired(Sink& sink, const PlanNode& node, int64_t row, int depth);
  template <typename Sink>
  Status AppendTyped(Sink& sink, const PlanNode& node, int64_t row, int depth);
  template <typename Sink>
  Status AppendResidual(Sink& sink, const PlanNode& node, int64_t row, int depth);
  template <typename Sink>
  Status AppendList(Sink& sink, const PlanNode& node, int64_t row, int depth);
  template <typename Sink>
  Status AppendObject(Sink& sink, const PlanNode& node, int64_t row, int depth);
  template <typename Sink>
  Status AppendField(Sink& sink, Sink::Container object, const PlanNode& field, int64_t row,
                     int depth);
  template <typename Sink>
  Status AppendResidualFields(Sink& sink, Sink::Container object, const PlanNode& node, int64_t row,
                              int depth);

  Status OpenMetadata();
  Status FindFieldIds();

  /// Notes that `error` arose beneath a field or element.
  [[gnu::cold]] Status Beneath(std::string_view name, Status error);
  [[gnu::cold]] Status Beneath(int64_t index, Status error);
  [[gnu::cold]] Status WithPath(const Status& error) const;

  RebuildPlan plan_;
  UnshredOptions options_;
  StoredKeysSink stored_keys_;
  NewKeysSink new_keys_;
  FieldIdCache id_cache_;

  // The state of the current row.
  std::string_view metadata_bytes_;
  std::optional<VariantMetadata> metadata_;
  const uint32_t* field_ids_ = nullptr;
  bool met_unlisted_name_ = false;
  /// Innermost step first.
  VariantPath error_path_;
};

/// What a required value that is missing reads as: an error, or else Variant null.
Status CheckMissingValue(const UnshredOptions& options);

/// The same for a field or element whose whole group is NULL, which otherwise counts as missing.
Status CheckNullGroup(const UnshredOptions& options);

}  // namespace varlake

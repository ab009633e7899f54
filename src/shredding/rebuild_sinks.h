#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/shredding/rebuild_plan.h"
#include "varlake/variant/builder.h"
#include "varlake/variant/value.h"
#include "varlake/variant/value_writer.h"

// The two ways to encode what the Rebuilder's traversal finds. They differ in the dictionary that
// field ids point into, and know nothing of policies.

namespace varlake {

/// Keeps the row's stored metadata, so residuals are copied as bytes.
class StoredKeysSink {
 public:
  using Container = VariantBuilder::Container;
  static constexpr bool kNeedsListedNames = true;

  /// By name, so that an object without a residual needs no sorting.
  static const FieldPresence& FieldsOf(const PlanNode& object) { return object.fields_by_name; }

  void Reset() {
    out_.Clear();
    members_.clear();
  }
  ByteBuffer& out() { return out_; }

  Container BeginContainer() const { return {out_.size(), members_.size()}; }
  void AddField(Container object, std::string_view /*name*/, uint32_t stored_id) {
    members_.push_back({stored_id, static_cast<uint32_t>(out_.size() - object.start)});
  }
  void AddElement(Container array) { AddField(array, {}, 0); }

  Status EndObject(Container object) {
    FinishObject(out_, object.start, std::span(members_).subspan(object.first_member));
    members_.resize(object.first_member);
    return Status::OK();
  }
  /// For an object that residual fields were added to, in any order.
  Status EndMergedObject(Container object, const VariantMetadata& metadata);

  void EndArray(Container array) {
    FinishArray(out_, array.start, std::span(members_).subspan(array.first_member));
    members_.resize(array.first_member);
  }

  Status Copy(const VariantMetadata& /*metadata*/, VariantValue value, int /*depth*/) {
    out_.Append(value.bytes());
    return Status::OK();
  }

 private:
  struct NamedMember {
    std::string_view name;
    ContainerMember member;
  };

  ByteBuffer out_;
  std::vector<ContainerMember> members_;
  std::vector<NamedMember> sorted_;
};

/// Makes a new dictionary of the keys in use, in order of first appearance, as Spark does.
class NewKeysSink {
 public:
  using Container = VariantBuilder::Container;
  static constexpr bool kNeedsListedNames = false;

  explicit NewKeysSink(KeyOrder order) : builder_(order) {}

  static const FieldPresence& FieldsOf(const PlanNode& object) { return object.fields; }

  void Reset() { builder_.Reset(); }
  ByteBuffer& out() { return builder_.out(); }
  std::string_view metadata() { return builder_.metadata(); }

  Container BeginContainer() const { return builder_.BeginContainer(); }
  void AddField(Container object, std::string_view name, uint32_t /*stored_id*/) {
    builder_.AddField(object, name);
  }
  void AddElement(Container array) { builder_.AddElement(array); }

  Status EndObject(Container object) { return builder_.EndObject(object); }
  Status EndMergedObject(Container object, const VariantMetadata& /*metadata*/) {
    return EndObject(object);
  }
  void EndArray(Container array) { builder_.EndArray(array); }

  Status Copy(const VariantMetadata& metadata, VariantValue value, int depth) {
    return builder_.AppendCopy(metadata, value, depth);
  }

 private:
  VariantBuilder builder_;
};

}  // namespace varlake

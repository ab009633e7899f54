#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"
#include "varlake/variant/key_dictionary.h"
#include "varlake/variant/value.h"
#include "varlake/variant/value_writer.h"
#include "varlake/variant_options.h"

namespace varlake {

/// Builds one Variant after another, each with a dictionary of just its own keys. Given the same
/// calls and KeyOrder::kUtf16, the bytes are Spark's.
///
///     auto object = builder.BeginContainer();
///     builder.AddField(object, "a");
///     WriteInteger(builder.out(), 1);
///     ARROW_RETURN_NOT_OK(builder.EndObject(object));
class VariantBuilder {
 public:
  struct Container {
    size_t start;
    size_t first_member;
  };

  explicit VariantBuilder(KeyOrder order = KeyOrder::kUtf8) : keys_(order) {}

  /// Starts the next Variant, also after an error.
  void Reset() {
    out_.Clear();
    members_.clear();
    keys_.Reset();
  }

  /// Where the functions of value_writer.h put the next primitive.
  ByteBuffer& out() { return out_; }

  Container BeginContainer() const { return {out_.size(), members_.size()}; }

  /// Announces the next field of the innermost open object. Its value is to follow.
  [[gnu::always_inline]] void AddField(Container object, std::string_view name) {
    members_.push_back({keys_.Add(name), static_cast<uint32_t>(out_.size() - object.start)});
  }
  void AddElement(Container array) {
    members_.push_back({0, static_cast<uint32_t>(out_.size() - array.start)});
  }

  Status EndObject(Container object, DuplicateKeys duplicates = DuplicateKeys::kReject);
  void EndArray(Container array);

  /// Appends a value from another Variant, checking its structure. Primitives keep their bytes,
  /// as in Spark. `depth` counts the containers that are open around it.
  Status AppendCopy(const VariantMetadata& metadata, VariantValue value, int depth = 0);

  /// The result, valid until the next change.
  std::string_view value() const { return out_.view(); }
  std::string_view metadata() { return keys_.Metadata(); }

  /// Fields lost to DuplicateKeys::kLastWins since construction.
  int64_t dropped_fields() const { return dropped_fields_; }

 private:
  void DropOverwrittenFields(Container object);

  ByteBuffer out_;
  KeyDictionary keys_;
  std::vector<ContainerMember> members_;
  int64_t dropped_fields_ = 0;
};

}  // namespace varlake

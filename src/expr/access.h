#pragma once

#include "varlake/expr/node.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/path.h"

// Nodes that reach into columns. Struct members, Variant steps and a last cast fuse into one read
// of the stored column, so that nothing but that part has to be fetched.

namespace varlake::expr {

NodePtr MakeColumn(const FieldPtr& column);

/// `member` is one of the struct's own fields.
NodePtr MakeMember(const NodePtr& parent, const FieldPtr& member);

/// An array's element or a map's value. NULL where there is none.
Result<NodePtr> MakeLookup(const NodePtr& container, const NodePtr& key);

/// The value at `path` in a Variant, as `target`.
Result<NodePtr> MakePath(const NodePtr& variant, const VariantPath& path, const FieldPtr& target,
                         CastMode mode);

Result<NodePtr> MakeCast(const NodePtr& value, const FieldPtr& target, CastMode mode);

}  // namespace varlake::expr

#include "varlake/vortex/write/patches.h"

#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {

struct Patches {
  std::string metadata_without;
  uint32_t field;
  Picked exceptions;
  PType type;
};

void AddPatches(Node& node, uint32_t field, Picked exceptions, PType type) {
  if (exceptions.rows.empty()) return;
  PatchRows rows(exceptions.rows);
  const Numbers values{exceptions.values, type};
  // The values may get patches in turn. That they are ever fewer ends it.
  const bool are_few = IsInteger(type) && 2 * values.size() < exceptions.rows.back();
  node.children.push_back(std::move(rows.indices.node));
  node.children.push_back(are_few ? CompressNumbers(values, kNoRepetition) : PrimitiveNode(values));
  node.patches =
      std::make_shared<Patches>(Patches{node.metadata, field, std::move(exceptions), type});
  node.metadata += ProtoWriter().Bytes(field, rows.metadata).Finish();
}

void DropPatchesOfAbsentRows(Node& node, const Bitmap& present) {
  if (HasValidityOfFirstChild(node.id)) DropPatchesOfAbsentRows(node.children[0], present);
  const std::shared_ptr<const Patches> old = std::move(node.patches);
  if (old == nullptr) return;
  Picked kept;
  for (size_t i = 0; i < old->exceptions.rows.size(); ++i) {
    if (!present[old->exceptions.rows[i]]) continue;
    kept.rows.push_back(old->exceptions.rows[i]);
    kept.values.push_back(old->exceptions.values[i]);
  }
  node.metadata = old->metadata_without;
  node.children.erase(node.children.end() - 2, node.children.end());
  AddPatches(node, old->field, std::move(kept), old->type);
}

}  // namespace varlake::vortex

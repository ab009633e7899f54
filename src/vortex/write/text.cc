#include "varlake/vortex/write/text.h"

#include <algorithm>
#include <numeric>

#include "varlake/util/hash.h"
#include "varlake/util/string_interner.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"
#include "varlake/vortex/write/numbers.h"
#include "varlake/vortex/write/repetition.h"
#include "varlake/vortex/write/sampling.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

double EstimateDistinct(Strings strings) {
  std::vector<uint64_t> hashes;
  for (const uint32_t row :
       SampleRows(strings.size(), std::clamp<size_t>(strings.size() / 32, 1024, 4096))) {
    hashes.push_back(HashBytes(strings[row]));
  }
  return Frequencies(hashes).Distinct(strings.size());
}

/// About what values take that are stored each on its own: half their bytes, an offset and a
/// length.
double StoredSize(double count, double bytes) { return bytes / 2 + 3 * count; }

Node EachOnItsOwn(Strings strings, const Bitmap& present, const DType& type) {
  if (type.kind == Kind::kUtf8 || type.kind == Kind::kBinary)
    return CompressEachString(strings, present);
  const size_t width = FixedWidth(type);
  ByteBuffer bytes;
  bytes.AppendZeros(present.size() * width);
  size_t next = 0;
  present.ForEachSet(
      [&](size_t row) { std::ranges::copy(strings[next++], bytes.data() + row * width); });
  if (type.kind == Kind::kFixedSizeList) {
    return Node(ArrayId::kFixedSizeList).With(Node(ArrayId::kPrimitive).With(std::move(bytes), 1));
  }
  // Rust aligns integers of both widths to 16.
  return Node(ArrayId::kDecimal, ProtoWriter().Varint(1, width == 16 ? 4 : 5).Finish())
      .With(std::move(bytes), 16);
}

/// Strings with a number for each distinct one.
class Numbered {
 public:
  Numbered(Strings strings, const Bitmap& present, const DType& type)
      : type_(type), codes_(strings.size()) {
    for (size_t row = 0; row < strings.size(); ++row) codes_[row] = distinct_.Intern(strings[row]);
    if (!present.all()) codes_ = Spread(codes_, present);
  }

  /// Nothing if no way of storing repeats is likely to take less than `size_to_beat`.
  std::optional<Node> Compress(double size_to_beat) const {
    // The Rust reader has no runs of decimals, or of lists with a fixed size.
    const bool has_runs = type_.kind != Kind::kFixedSizeList && type_.kind != Kind::kDecimal;

    std::vector<uint32_t> counts(distinct_.size());
    size_t runs = 1;
    for (size_t row = 0; row < codes_.size(); ++row) {
      ++counts[codes_[row]];
      runs += row != 0 && codes_[row] != codes_[row - 1] ? 1 : 0;
    }
    const auto top = std::ranges::max_element(counts);
    const size_t others = codes_.size() - *top;
    // The codes of a dictionary can be sparse or in runs too, but need not exist where the other
    // values seldom come again.
    const size_t few = distinct_.size() + distinct_.size() / 8;
    if (others <= few && 2 * others < codes_.size() && others <= runs) {
      const uint64_t fill = top - counts.begin();
      const Picked patches = RowsOtherThan(fill, codes_);
      return SparseNode(BytesScalar(distinct_[fill], type_), patches.rows, Values(patches.values));
    }
    if (has_runs && runs <= few && 2 * runs < codes_.size()) {
      const Picked picked = Runs(codes_);
      return RunEndNode(picked.rows, Values(picked.values));
    }
    const double size = StoredSize(distinct_.size(), static_cast<double>(distinct_.total_bytes())) +
                        static_cast<double>(codes_.size()) * IndexBytes(distinct_.size());
    if (size >= size_to_beat) return std::nullopt;
    std::vector<uint64_t> all(distinct_.size());
    std::iota(all.begin(), all.end(), 0);
    return DictionaryNode(codes_, all.size(), Values(all));
  }

 private:
  Node Values(std::span<const uint64_t> codes) const {
    StringList values;
    for (const uint64_t code : codes) values.Add(distinct_[code]);
    return EachOnItsOwn(values.view(), Bitmap(codes.size(), true), type_);
  }

  const DType& type_;
  StringInterner distinct_;
  std::vector<uint64_t> codes_;
};

/// Much faster than numbering them, and common: the meta columns of a table are such.
bool AreAllEqual(Strings strings) {
  const size_t size = strings[0].size();
  const std::string_view bytes = strings.bytes();
  if (bytes.size() != size * strings.size() || !bytes.starts_with(bytes.substr(size))) return false;
  return std::ranges::adjacent_find(strings.offsets, [=](uint32_t start, uint32_t end) {
           return end - start != size;
         }) == strings.offsets.end();
}

}  // namespace

bool MostlyRepeats(Strings strings) {
  return strings.size() != 0 && 2 * EstimateDistinct(strings) < static_cast<double>(strings.size());
}

Node CompressStrings(Strings strings, const Bitmap& present, const DType& type) {
  if (strings.size() == 0) return EachOnItsOwn(strings, present, type);
  if (AreAllEqual(strings)) return ConstantNode(BytesScalar(strings[0], type));

  const auto rows = static_cast<double>(present.size());
  const auto bytes = static_cast<double>(strings.bytes().size());
  const double on_their_own = StoredSize(rows, bytes);
  const double distinct = EstimateDistinct(strings);
  const double share = distinct / static_cast<double>(strings.size());
  if (StoredSize(distinct, share * bytes) + rows * IndexBytes(distinct) < 0.9 * on_their_own) {
    if (auto node = Numbered(strings, present, type).Compress(on_their_own))
      return *std::move(node);
  }
  return EachOnItsOwn(strings, present, type);
}

std::string BytesScalar(std::string_view value, const DType& type) {
  if (type.kind == Kind::kFixedSizeList) {
    ProtoWriter bytes;
    for (const uint8_t byte : value) bytes.Bytes(1, NumberScalar(byte, PType::kU8));
    return ProtoWriter().Bytes(kListArm, bytes.Finish()).Finish();
  }
  return ProtoWriter().Bytes(type.kind == Kind::kUtf8 ? kStringArm : kBytesArm, value).Finish();
}

}  // namespace varlake::vortex

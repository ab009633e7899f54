#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/gather.h"
#include "varlake/encoding/rearranging.h"
#include "varlake/encoding/wrappers.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/parallel.h"

namespace varlake::lazy {
namespace {

/// Checks codes against `count`, and gives the NULL ones the code `count`.
Result<ArrayPtr> WithCodeForNull(ArrayPtr codes, int64_t count) {
  ARROW_ASSIGN_OR_RAISE(codes, CheckedCodes(std::move(codes), count));
  ARROW_ASSIGN_OR_RAISE(const Integers numbers, Integers::Of(*codes));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr valid, ValidityOf(*codes));
  ARROW_ASSIGN_OR_RAISE(BufferPtr filled, Allocate(codes->length() * sizeof(int64_t)));
  auto* out = filled->mutable_data_as<int64_t>();
  for (int64_t i = 0; i < codes->length(); ++i) out[i] = IsSet(valid, i) ? numbers[i] : count;
  return MakeFlat(arrow::int64(), codes->length(), nullptr, std::move(filled));
}

Result<ArrayPtr> LookUpNow(const ArrayPtr& codes, const LazyArrayPtr& values) {
  return Lookup(Encoding::kDictionary, Plain(codes), values)->Flatten();
}

class DictionaryArray final : public Rearranging<DictionaryArray> {
 public:
  DictionaryArray(Encoding encoding, LazyArrayPtr codes, LazyArrayPtr values)
      : Rearranging(encoding, values->type(), codes->length()),
        codes_(std::move(codes)),
        values_(Cached(std::move(values))) {}

  Status Read(int64_t offset, std::span<Bytes> out, arrow::ArrayVector& owners) const {
    ARROW_ASSIGN_OR_RAISE(const Flat flat, Resolve(codes_->Flatten(offset, std::ssize(out))));
    ARROW_ASSIGN_OR_RAISE(const Integers codes, Integers::Of(*flat.codes));
    ARROW_ASSIGN_OR_RAISE(const BinaryColumn values, BinaryColumn::Make(flat.values));
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      const bool is_null = flat.codes->IsNull(i) || values.IsNull(codes[i]);
      out[i] = is_null ? Bytes() : values[codes[i]];
    }
    owners.push_back(flat.values);
    return Status::OK();
  }

  /// Asks the entries for their lengths, which spares decoding them.
  Status Read(int64_t offset, std::span<int64_t> out, arrow::ArrayVector& /*owners*/) const {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr flat, codes_->Flatten(offset, std::ssize(out)));
    ARROW_ASSIGN_OR_RAISE(flat, CheckedCodes(std::move(flat), values_->length()));
    ARROW_ASSIGN_OR_RAISE(const Integers codes, Integers::Of(*flat));
    const std::vector<int64_t>* all = LengthsOfEntries(std::ssize(out));
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      if (flat->IsNull(i)) {
        out[i] = kNullLength;
      } else if (all != nullptr) {
        out[i] = (*all)[codes[i]];
      } else {
        ARROW_RETURN_NOT_OK(values_->ReadLengths(codes[i], out.subspan(i, 1)));
      }
    }
    return Status::OK();
  }

 private:
  struct Flat {
    ArrayPtr codes;
    ArrayPtr values;
  };

  /// Read once. Null if that does not pay for so few rows, or if any entry has a fault.
  const std::vector<int64_t>* LengthsOfEntries(int64_t rows) const {
    // Asking for one entry costs about as much as reading this many lengths in bulk.
    constexpr int64_t kEntryCost = 64;
    if (values_->length() / kEntryCost >= rows) return nullptr;
    const auto read = [&]() -> Result<std::vector<int64_t>> {
      std::vector<int64_t> lengths(values_->length());
      ARROW_RETURN_NOT_OK(values_->ReadLengths(0, lengths));
      return lengths;
    };
    return entry_lengths_.Get(read).ValueOr(nullptr);
  }

  /// Checked codes into the whole dictionary, or into only the entries that they use.
  Result<Flat> Resolve(Result<ArrayPtr> unchecked) const {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr codes, std::move(unchecked));
    ARROW_ASSIGN_OR_RAISE(codes, CheckedCodes(std::move(codes), values_->length()));
    if (ArrayPtr whole = WholeOf(*values_, codes->length())) {
      return Flat{std::move(codes), std::move(whole)};
    }
    ARROW_ASSIGN_OR_RAISE(const Integers numbers, Integers::Of(*codes));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(*codes));
    std::vector<int64_t> used;
    std::vector<int64_t> places(codes->length());
    for (int64_t i = 0; i < codes->length(); ++i) {
      if (!IsSet(validity, i)) continue;
      places[i] = std::ssize(used);
      used.push_back(numbers[i]);
    }
    ARROW_ASSIGN_OR_RAISE(ArrayPtr values, values_->Take(used));
    return Flat{MakeFlat(arrow::int64(), codes->length(), std::move(validity),
                         arrow::Buffer::FromVector(std::move(places))),
                std::move(values)};
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const Flat flat, Resolve(codes_->Flatten(offset, length)));
    return Gather(*flat.values, *flat.codes);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const Flat flat, Resolve(codes_->Take(rows)));
    return Gather(*flat.values, *flat.codes);
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr codes, FilterRows(*codes_, rows));
    return Lookup(encoding(), std::move(codes), values_);
  }

  Made DoSlice(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr codes, codes_->Slice(offset, length));
    return Lookup(encoding(), std::move(codes), values_);
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    const int64_t count = values_->length();
    // A row that is looked up and then tested costs more than two entries that are only tested.
    const bool maps_entries = count / 2 <= length();
    const Result<ArrayPtr> of_null =
        maps_entries ? ApplyToNull(function, type, this->type()) : nullptr;
    if (!maps_entries || !of_null.ok()) {
      return codes_->Map(type, [function, table = values_](const ArrayPtr& codes) {
        return LookUpNow(codes, table).Map(function);
      });
    }
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, values_->Map(type, function));
    LazyArrayPtr codes = codes_;
    if ((*of_null)->IsValid(0)) {
      ARROW_ASSIGN_OR_RAISE(values, Chunked(type, {std::move(values), Plain(*of_null)}));
      ARROW_ASSIGN_OR_RAISE(codes, codes->Map(arrow::int64(), [=](const ArrayPtr& nullable) {
        return WithCodeForNull(nullable, count);
      }));
    }
    // Codes that are sparse or in runs are looked up once each, too.
    const Encoding of_codes = codes->encoding();
    if (of_codes != Encoding::kConstant && of_codes != Encoding::kSparse &&
        of_codes != Encoding::kRunEnd) {
      return Lookup(encoding(), std::move(codes), std::move(values));
    }
    return codes->Map(type, [table = Cached(std::move(values))](const ArrayPtr& some) {
      return LookUpNow(some, table);
    });
  }

  LazyArrayPtr codes_;
  LazyArrayPtr values_;
  mutable Lazy<std::vector<int64_t>> entry_lengths_;
};

}  // namespace

LazyArrayPtr Lookup(Encoding encoding, LazyArrayPtr codes, LazyArrayPtr values) {
  return std::make_shared<DictionaryArray>(encoding, std::move(codes), std::move(values));
}

Made Dictionary(LazyArrayPtr codes, LazyArrayPtr values) {
  ARROW_RETURN_NOT_OK(CheckIntegers(codes, "dictionary codes"));
  ARROW_RETURN_NOT_OK(CheckPresent(values, "dictionary values"));
  return Lookup(Encoding::kDictionary, std::move(codes), std::move(values));
}

}  // namespace varlake::lazy

#include <arrow/extension_type.h>

#include <algorithm>
#include <utility>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/rearranging.h"
#include "varlake/encoding/simd.h"

namespace varlake::lazy {
namespace {

using arrow::Type;

Result<ArrayPtr> Resize(const TypePtr& type, const ArrayPtr& values);

/// The same values under another type. Functions and walks pass through to the encoding below.
class Retyped final : public Rearranging<Retyped> {
 public:
  using Convert = Result<ArrayPtr> (*)(const TypePtr&, const ArrayPtr&);

  Retyped(const TypePtr& type, LazyArrayPtr source, Convert convert)
      : Rearranging(source->encoding(), type, source->length()),
        source_(std::move(source)),
        convert_(convert) {}

  template <typename Item>
  Status Read(int64_t offset, std::span<Item> out, arrow::ArrayVector& owners) const {
    return ReadFrom(*source_, offset, out, owners);
  }

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr rows, source_->Flatten(offset, length));
    return convert_(type(), rows);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr taken, source_->Take(rows));
    return convert_(type(), taken);
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr kept, FilterRows(*source_, rows));
    return std::make_shared<Retyped>(type(), std::move(kept), convert_);
  }

  Made DoSlice(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr slice, source_->Slice(offset, length));
    return std::make_shared<Retyped>(type(), std::move(slice), convert_);
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    // The stored integers are the same, unless they have to be checked to fit.
    if (function.target<IntegerRange>() != nullptr && convert_ != Resize) {
      return source_->Map(type, function);
    }
    return source_->Map(type,
                        [function, own = this->type(),
                         convert = convert_](const ArrayPtr& stored) -> Result<ArrayPtr> {
                          ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, convert(own, stored));
                          return function(values);
                        });
  }

  LazyArrayPtr source_;
  Convert convert_;
};

bool IsSigned(const arrow::DataType& type) { return !arrow::is_unsigned_integer(type.id()); }

Result<ArrayPtr> Relabel(const TypePtr& type, const ArrayPtr& values) {
  const DataPtr data = values->data()->Copy();
  data->type = type;
  return arrow::MakeArray(data);
}

template <typename Narrow, typename Wide>
void WidenEach(const uint8_t* narrow, int64_t count, Wide* out) {
  Vectorized([=] {
    for (int64_t i = 0; i < count; ++i) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers.
      const int64_t number = Load<Narrow>(narrow + i * sizeof(Narrow));
      if constexpr (std::is_integral_v<Wide>) {
        out[i] = static_cast<Wide>(number);
      } else {
        out[i].fill(std::is_signed_v<Narrow> ? number >> 63 : 0);
        out[i][0] = number;
      }
    }
  });
}

/// Every value fits.
Result<ArrayPtr> Widen(const TypePtr& type, const ArrayPtr& values) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(*values));
  ARROW_ASSIGN_OR_RAISE(BufferPtr wide, Allocate(values->length() * type->byte_width()));
  VisitUnsigned(values->type()->byte_width(), [&]<typename Narrow>(Narrow) {
    VisitWidth(type->byte_width(), [&]<typename Wide>(Wide) {
      if constexpr (sizeof(Narrow) < sizeof(Wide)) {
        const auto widen = IsSigned(*values->type()) ? WidenEach<std::make_signed_t<Narrow>, Wide>
                                                     : WidenEach<Narrow, Wide>;
        widen(ValuesOf(*values, sizeof(Narrow)), values->length(), wide->mutable_data_as<Wide>());
      }
    });
  });
  return MakeFlat(type, values->length(), std::move(validity), std::move(wide));
}

/// Between any two widths, checking that each value fits.
Result<ArrayPtr> Resize(const TypePtr& type, const ArrayPtr& values) {
  const int from = values->type()->byte_width();
  const int to = type->byte_width();
  const int common = std::min(from, to);
  ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(*values));
  ARROW_ASSIGN_OR_RAISE(BufferPtr resized, Allocate(values->length() * to));
  const uint8_t* in = ValuesOf(*values, from);
  uint8_t* out = resized->mutable_data();
  for (int64_t row = 0; row < values->length(); ++row, in += from, out += to) {
    const bool negative = IsSigned(*values->type()) && in[from - 1] >= 0x80;
    const uint8_t extension = negative ? 0xFF : 0;
    std::fill_n(std::copy_n(in, common, out), to - common, extension);
    const bool fits = negative == (IsSigned(*type) && out[to - 1] >= 0x80) &&
                      std::count(in + common, in + from, extension) == from - common;
    if (!fits && IsSet(validity, row)) {
      return Status::Invalid("a stored ", *values->type(), " does not fit ", *type);
    }
  }
  return MakeFlat(type, values->length(), std::move(validity), std::move(resized));
}

Result<ArrayPtr> JoinBytes(const TypePtr& type, const ArrayPtr& values) {
  const auto& lists = static_cast<const arrow::FixedSizeListArray&>(*values);
  ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(lists));
  const int64_t first = lists.values()->offset() + lists.value_offset(0);
  return MakeFlat(type, lists.length(), std::move(validity),
                  arrow::SliceBuffer(OrEmpty(lists.values()->data()->buffers[1]), first));
}

Retyped::Convert FindConversion(const arrow::DataType& from, const arrow::DataType& to) {
  if (DifferInLayoutAlone(from, to)) return InLayout;
  if (from.id() == Type::FIXED_SIZE_LIST && to.id() == Type::FIXED_SIZE_BINARY) {
    const auto& list = static_cast<const arrow::FixedSizeListType&>(from);
    const bool alike =
        list.value_type()->id() == Type::UINT8 && list.list_size() == to.byte_width();
    return alike ? JoinBytes : nullptr;
  }
  const bool both_decimals = arrow::is_decimal(from.id()) && arrow::is_decimal(to.id());
  if (both_decimals ? static_cast<const arrow::DecimalType&>(from).scale() !=
                          static_cast<const arrow::DecimalType&>(to).scale()
                    : !arrow::is_integer(from.id()) || !IsStoredAsInteger(to)) {
    return nullptr;
  }
  if (from.byte_width() == to.byte_width() && IsSigned(from) == IsSigned(to)) return Relabel;
  const bool widens = from.byte_width() < to.byte_width() && (IsSigned(to) || !IsSigned(from));
  return widens && from.byte_width() <= 8 ? Widen : Resize;
}

}  // namespace

Made As(const TypePtr& type, LazyArrayPtr values) {
  ARROW_RETURN_NOT_OK(CheckPresent(values, "values"));
  if (values->type()->Equals(*type)) return values;
  if (type->id() == Type::EXTENSION) {
    const TypePtr& storage = static_cast<const arrow::ExtensionType&>(*type).storage_type();
    ARROW_ASSIGN_OR_RAISE(values, As(storage, std::move(values)));
    return std::make_shared<Retyped>(type, std::move(values), Relabel);
  }
  const Retyped::Convert convert = FindConversion(*values->type(), *type);
  if (convert == nullptr) return Status::TypeError(*values->type(), " cannot stand for ", *type);
  return std::make_shared<Retyped>(type, std::move(values), convert);
}

}  // namespace varlake::lazy

#include <arrow/array.h>

#include <array>
#include <charconv>

#include "objects.h"
#include "varlake/util/binary_column.h"
#include "varlake/variant/number_format.h"
#include "varlake/variant/validate.h"

namespace varlake::python {
namespace {

class ObjectMaker {
 public:
  explicit ObjectMaker(bool exact_decimals) : exact_decimals_(exact_decimals) {}

  nb::object Make(const Variant& variant) {
    Check(ValidateVariant(variant.metadata, variant.value, Validation::kStructure));
    if (variant.metadata.bytes() != metadata_.bytes()) keys_.assign(variant.metadata.size(), {});
    metadata_ = variant.metadata;
    return Make(variant.value);
  }

 private:
  nb::object Make(VariantValue value) {
    using enum VariantType;
    switch (value.type()) {
      case kNull:
        return nb::none();
      case kTrue:
      case kFalse:
        return nb::bool_(value.type() == kTrue);
      case kInt8:
      case kInt16:
      case kInt32:
      case kInt64:
        return nb::int_(value.AsInt());
      case kDouble:
        return nb::float_(value.AsDouble());
      case kFloat:
        return nb::float_(value.AsFloat());
      case kDecimal4:
      case kDecimal8:
      case kDecimal16:
        return MakeDecimal(value.AsDecimal());
      case kString:
        return Text(value.AsBytes());
      case kBinary:
        return BytesOf(value);
      case kUuid:
        return values_.attr("make_uuid")(BytesOf(value));
      case kDate:
        return values_.attr("make_date")(value.AsInt());
      case kTime:
        return values_.attr("make_time")(value.AsInt());
      case kTimestamp:
      case kTimestampNtz:
        return values_.attr("make_datetime")(value.AsInt(), 1, value.type() == kTimestamp);
      case kTimestampNanos:
      case kTimestampNtzNanos:
        return values_.attr("make_datetime")(value.AsInt(), 1000, value.type() == kTimestampNanos);
      case kObject:
        return MakeDict(value.AsContainer());
      case kArray:
        break;
    }
    const VariantContainer elements = value.AsContainer();
    nb::list list;
    for (uint32_t i = 0; i < elements.size(); ++i) list.append(Make(Check(elements.At(i))));
    return list;
  }

  static nb::bytes BytesOf(VariantValue value) {
    return nb::bytes(value.AsBytes().data(), value.AsBytes().size());
  }

  nb::dict MakeDict(const VariantContainer& fields) {
    nb::dict dict;
    for (uint32_t i = 0; i < fields.size(); ++i) {
      nb::object& key = keys_[fields.FieldId(i)];
      if (!key.is_valid()) key = Key(Check(metadata_.Key(fields.FieldId(i))));
      dict[key] = Make(Check(fields.At(i)));
    }
    return dict;
  }

  /// One string for each name, however many dicts have it.
  nb::object Key(std::string_view name) {
    nb::object& key = names_[name];
    if (!key.is_valid()) key = Text(name);
    return key;
  }

  nb::object MakeDecimal(Decimal number) {
    if (exact_decimals_) return values_.attr("Decimal")(Text(Digits(number)));
    if (number.scale == 0) return nb::int_(Text(Digits(number)));
    const std::string_view digits = Digits(WithoutTrailingZeros(number));
    double nearest = 0;
    std::from_chars(digits.begin(), digits.end(), nearest);
    std::array<char, 96> printed{};
    char* end =
        std::to_chars(printed.begin(), printed.end(), nearest, std::chars_format::fixed).ptr;
    if (digits == std::string_view(printed.data(), end)) return nb::float_(nearest);
    return values_.attr("Decimal")(Text(digits));
  }

  std::string_view Digits(Decimal number) {
    text_.Clear();
    FormatDecimal(text_, number);
    return text_.view();
  }

  const bool exact_decimals_;
  const nb::module_ values_ = nb::module_::import_("varlake._values");
  VariantMetadata metadata_;
  /// By field id, for `metadata_`.
  std::vector<nb::object> keys_;
  std::unordered_map<std::string_view, nb::object> names_;
  ByteBuffer text_;
};

/// None of the many new containers can be garbage, and looking for it would take half the time.
class CollectorPause {
 public:
  CollectorPause() = default;
  CollectorPause(const CollectorPause&) = delete;
  CollectorPause& operator=(const CollectorPause&) = delete;
  ~CollectorPause() {
    if (was_enabled_) PyGC_Enable();
  }

 private:
  const bool was_enabled_ = PyGC_Disable() != 0;
};

}  // namespace

nb::object ToObject(const Variant& variant, bool exact_decimals) {
  return ObjectMaker(exact_decimals).Make(variant);
}

nb::list ToObjects(const arrow::StructArray& variants, bool exact_decimals) {
  const BinaryColumn metadata = Check(BinaryColumn::Make(variants.field(0)));
  const BinaryColumn values = Check(BinaryColumn::Make(variants.field(1)));
  const CollectorPause pause;
  ObjectMaker maker(exact_decimals);
  nb::list objects;
  for (int64_t row = 0; row < variants.length(); ++row) {
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    objects.append(variants.IsNull(row)
                       ? nb::none()
                       : maker.Make(Check(Variant::Make(metadata[row], values[row]))));
  }
  return objects;
}

}  // namespace varlake::python

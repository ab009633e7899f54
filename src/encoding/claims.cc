#include "varlake/encoding/claims.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <utility>

#include "varlake/encoding/text.h"

namespace varlake::lazy {

Status CheckWindow(uint64_t offset, int64_t length) {
  if (length >= 0 && offset <= UINT64_MAX - length) return Status::OK();
  return Status::Invalid("an offset of ", offset, " and a length of ", length, " are out of range");
}

Status CheckPresent(const LazyArrayPtr& child, const char* what) {
  return child != nullptr ? Status::OK() : Status::Invalid("the ", what, " are missing");
}

Status CheckLength(const LazyArrayPtr& child, int64_t length, const char* what) {
  ARROW_RETURN_NOT_OK(CheckPresent(child, what));
  if (child->length() == length) return Status::OK();
  return Status::Invalid("there are ", child->length(), " ", what, " where ", length,
                         " are needed");
}

Status CheckIntegers(const LazyArrayPtr& child, const char* what) {
  ARROW_RETURN_NOT_OK(CheckPresent(child, what));
  if (arrow::is_integer(child->type()->id())) return Status::OK();
  return Status::TypeError("the ", what, " are ", *child->type(), ", not integers");
}

Status CheckValidity(const LazyArrayPtr& validity, int64_t length) {
  if (validity == nullptr) return Status::OK();
  if (validity->type()->id() != arrow::Type::BOOL) {
    return Status::TypeError("the validity flags are ", *validity->type(), ", not booleans");
  }
  return CheckLength(validity, length, "validity flags");
}

Made OfType(const TypePtr& type, LazyArrayPtr child, const char* what) {
  ARROW_RETURN_NOT_OK(CheckPresent(child, what));
  if (child->type()->Equals(*type)) return child;
  if (DifferInLayoutAlone(*child->type(), *type)) return As(type, std::move(child));
  return Status::TypeError("the ", what, " are ", *child->type(), ", not ", *type);
}

Result<ArrayPtr> RowOfScalar(const TypePtr& type, const ScalarPtr& value, const char* what) {
  if (value == nullptr) return Status::Invalid("the ", what, " is missing");
  const bool same = value->type->Equals(*type);
  if (!same && value->type->id() != arrow::Type::NA && !DifferInLayoutAlone(*value->type, *type)) {
    return Status::TypeError("the ", what, " is ", *value->type, ", not ", *type);
  }
  if (!value->is_valid) return arrow::MakeArrayOfNull(type, 1);
  ARROW_RETURN_NOT_OK(WithContext(value->ValidateFull(), "the ", what));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr row, arrow::MakeArrayFromScalar(*value, 1));
  if (same) return row;
  return InLayout(type, row);
}

Result<Int128> IntegerOf(const ScalarPtr& value, const char* what) {
  if (value != nullptr && !arrow::is_integer(value->type->id())) {
    return Status::TypeError("the ", what, " is ", *value->type, ", not an integer");
  }
  if (value == nullptr || !value->is_valid) return Status::Invalid("the ", what, " is NULL");
  const void* bytes = static_cast<const arrow::internal::PrimitiveScalarBase&>(*value).data();
  return VisitUnsigned(value->type->byte_width(), [&]<typename T>(T) {
    return arrow::is_signed_integer(value->type->id()) ? Int128{Load<std::make_signed_t<T>>(bytes)}
                                                       : Int128{Load<T>(bytes)};
  });
}

bool Fits(Int128 value, const arrow::DataType& integer_type) {
  const Int128 count = Int128{1} << integer_type.bit_width();
  const Int128 least = arrow::is_unsigned_integer(integer_type.id()) ? 0 : -count / 2;
  return value >= least && value < least + count;
}

BufferPtr OrEmpty(BufferPtr buffer) {
  if (buffer != nullptr) return buffer;
  return std::make_shared<arrow::Buffer>(std::string_view(""));
}

}  // namespace varlake::lazy

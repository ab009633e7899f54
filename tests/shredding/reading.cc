#include "shredding/reading.h"

#include <arrow/json/from_string.h>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/number_format.h"

namespace varlake::test {

ArrayPtr FromJson(const TypePtr& type, std::string_view json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

TypePtr Group(const TypePtr& typed) {
  return arrow::struct_({{"value", arrow::binary()}, {"typed_value", typed}});
}

TypePtr Root(const TypePtr& typed) {
  return arrow::struct_(
      {{"metadata", arrow::binary()}, {"value", arrow::binary()}, {"typed_value", typed}});
}

ArrayPtr StructOf(const std::vector<std::string>& names, const arrow::ArrayVector& children) {
  return Unwrap(arrow::StructArray::Make(children, names));
}

ArrayPtr Binaries(const Texts& rows) {
  arrow::BinaryBuilder builder;
  for (const std::string& row : rows) {
    EXPECT_OK(row == kSqlNull ? builder.AppendNull() : builder.Append(row));
  }
  return Unwrap(builder.Finish());
}

ArrayPtr Hide(const ArrayPtr& array, const std::vector<int>& rows) {
  auto data = array->data()->Copy();
  data->buffers[0] = Unwrap(arrow::AllocateEmptyBitmap(data->offset + data->length));
  for (int row = 0; row < data->length; ++row) {
    const bool valid = array->IsValid(row) && std::ranges::count(rows, row) == 0;
    arrow::bit_util::SetBitTo(data->buffers[0]->mutable_data(), data->offset + row, valid);
  }
  data->null_count = arrow::kUnknownNullCount;
  return arrow::MakeArray(data);
}

Texts TextsOf(const arrow::Array& array) {
  EXPECT_OK(array.ValidateFull());
  if (array.type()->Equals(UnshreddedType())) return TextsOf(*Unwrap(ToJson(array)));
  Texts texts;
  for (int64_t row = 0; row < array.length(); ++row) {
    if (array.IsNull(row)) {
      texts.emplace_back(kSqlNull);
    } else if (array.type_id() == arrow::Type::DOUBLE) {
      ByteBuffer text;
      FormatDouble(text, static_cast<const arrow::DoubleArray&>(array).Value(row));
      texts.emplace_back(text.view());
    } else {
      texts.push_back(Unwrap(array.GetScalar(row))->ToString());
    }
  }
  return texts;
}

Texts Outcome(const Result<ArrayPtr>& result) {
  if (result.ok()) return TextsOf(**result);
  const std::string& message = result.status().message();
  const size_t begin = message.find(": [") == std::string::npos ? 1 : message.find(": [") + 3;
  return {"<" + message.substr(begin, message.find(']', begin) - begin) + ">"};
}

Texts Unshredded(const ArrayPtr& stored, const UnshredOptions& options) {
  return Outcome(Unshred(*stored, options));
}

std::string HexOf(const arrow::Array& variants, int64_t row) {
  const auto hex = [&](const char* name) {
    const auto child = static_cast<const arrow::StructArray&>(variants).GetFieldByName(name);
    return ToHex(static_cast<const arrow::BinaryArray&>(*child).GetView(row));
  };
  return hex("metadata") + " " + hex("value");
}

}  // namespace varlake::test

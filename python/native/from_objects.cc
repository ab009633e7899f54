#include <fmt/format.h>

#include <cmath>

#include "exact_numbers.h"
#include "objects.h"
#include "varlake/shredding/unshredded_builder.h"
#include "varlake/util/limits.h"
#include "varlake/variant/builder.h"
#include "varlake/variant/json_number.h"

namespace varlake::python {
namespace {

class ObjectEncoder {
 public:
  Status Encode(nb::handle object, UnshreddedBuilder& column) {
    builder_.Reset();
    const Status status = Append(object, 0);
    if (!status.ok()) return path_.empty() ? status : WithContext(status, "$", path_);
    if (builder_.value().size() > kMaxDocumentBytes) {
      return Status::Invalid("[VARIANT_SIZE_LIMIT] the document has over 128 MiB");
    }
    column.Append(builder_.metadata(), builder_.value());
    return Status::OK();
  }

 private:
  Status Append(nb::handle object, int depth) {
    PyObject* raw = object.ptr();
    ByteBuffer& out = builder_.out();
    if (PyUnicode_Check(raw)) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view text, Utf8Of(object));
      WriteString(out, text);
    } else if (object.is_none()) {
      WriteNull(out);
    } else if (PyBool_Check(raw)) {
      WriteBoolean(out, raw == Py_True);
    } else if (PyLong_Check(raw)) {
      int overflow = 0;
      const int64_t integer = PyLong_AsLongLongAndOverflow(raw, &overflow);
      if (overflow != 0) return AppendOther(object, depth);
      WriteInteger(out, integer);
    } else if (PyDict_Check(raw) || PyList_Check(raw) || PyTuple_Check(raw)) {
      if (depth >= kMaxDepth) {
        too_deep_ = true;
        return Status::Invalid("over ", kMaxDepth,
                               " levels deep, or a container that holds itself");
      }
      return PyDict_Check(raw) ? AppendDict(nb::borrow<nb::dict>(object), depth + 1)
                               : AppendList(object, depth + 1);
    } else if (PyFloat_Check(raw)) {
      AppendFloat(PyFloat_AsDouble(raw));
    } else if (PyBytes_Check(raw)) {
      const auto bytes = nb::borrow<nb::bytes>(object);
      WriteBinary(out, {bytes.c_str(), bytes.size()});
    } else {
      return AppendOther(object, depth);
    }
    return Status::OK();
  }

  /// In this range Python prints no exponent, and so the JSON parser would make a decimal.
  void AppendFloat(double number) {
    const double size = std::abs(number);
    if ((size >= 1e-4 && size < 1e16) || size == 0) return WriteAsDecimal(builder_.out(), number);
    WriteFixed(builder_.out(), VariantType::kDouble, number);
  }

  Status AppendDict(const nb::dict& dict, int depth) {
    const auto object = builder_.BeginContainer();
    for (const auto& [key, value] : dict) {
      const nb::object name =
          PyUnicode_Check(key.ptr()) ? nb::borrow(key) : values_.attr("key_text")(key);
      if (name.is_none()) return Unsupported(key, "key");
      ARROW_ASSIGN_OR_RAISE(const std::string_view text, Utf8Of(name));
      builder_.AddField(object, text);
      const Status status = Append(value, depth);
      if (!status.ok()) return Beneath(fmt::format(".{}", text), status);
    }
    return builder_.EndObject(object);
  }

  Status AppendList(nb::handle list, int depth) {
    const auto array = builder_.BeginContainer();
    int64_t index = 0;
    for (const nb::handle element : list) {
      builder_.AddElement(array);
      const Status status = Append(element, depth);
      if (!status.ok()) return Beneath(fmt::format("[{}]", index), status);
      ++index;
    }
    builder_.EndArray(array);
    return Status::OK();
  }

  Status AppendOther(nb::handle object, int depth) {
    const nb::object described = values_.attr("describe")(object);
    if (described.is_none()) return Unsupported(object, "value");
    const auto [kind, payload] = nb::cast<std::pair<std::string, nb::object>>(described);
    ByteBuffer& out = builder_.out();
    if (kind == "plain") return Append(payload, depth);
    if (kind == "number") {
      const auto digits = nb::cast<std::string>(payload);
      if (WriteJsonNumber(out, digits) == NumberOutcome::kExact) return Status::OK();
      return Status::Invalid(Quoted(digits), " has over 38 digits; give it as a float or a string");
    }
    if (kind == "uuid") {
      WriteUuid(out, {nb::borrow<nb::bytes>(payload).c_str(), 16});
    } else if (kind == "date") {
      WriteFixed(out, VariantType::kDate, nb::cast<int32_t>(payload));
    } else {
      using enum VariantType;
      const VariantType type = kind == "time"                  ? kTime
                               : kind == "timestamp"           ? kTimestamp
                               : kind == "timestamp_nanos"     ? kTimestampNanos
                               : kind == "timestamp_ntz_nanos" ? kTimestampNtzNanos
                                                               : kTimestampNtz;
      WriteFixed(out, type, nb::cast<int64_t>(payload));
    }
    return Status::OK();
  }

  static Result<std::string_view> Utf8Of(nb::handle text) {
    Py_ssize_t size = 0;
    const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (bytes != nullptr) return std::string_view(bytes, size);
    PyErr_Clear();
    return Status::Invalid("a string has half a surrogate pair, which UTF-8 cannot hold");
  }

  static Status Unsupported(nb::handle object, const char* role) {
    return Status::Invalid("a Variant cannot hold a ", role, " of type ",
                           nb::inst_name(object).c_str());
  }

  Status Beneath(const std::string& step, const Status& status) {
    if (!too_deep_) path_.insert(0, step);
    return status;
  }

  const nb::module_ values_ = nb::module_::import_("varlake._values");
  VariantBuilder builder_;
  /// To the value that failed.
  std::string path_;
  bool too_deep_ = false;
};

}  // namespace

std::shared_ptr<arrow::StructArray> FromObjects(const nb::list& objects, int64_t first_row) {
  ObjectEncoder encoder;
  UnshreddedBuilder column(static_cast<int64_t>(objects.size()));
  int64_t row = first_row;
  for (const nb::handle object : objects) {
    Check(WithContext(encoder.Encode(object, column), "row ", row++));
  }
  return Check(column.Finish(nullptr));
}

}  // namespace varlake::python

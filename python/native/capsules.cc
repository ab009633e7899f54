#include "capsules.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>

#include <type_traits>

namespace varlake::python {
namespace {

template <typename T>
constexpr const char* kCapsuleName = std::is_same_v<T, ArrowSchema>  ? "arrow_schema"
                                     : std::is_same_v<T, ArrowArray> ? "arrow_array"
                                                                     : "arrow_array_stream";

/// Releases its structure unless a consumer has moved that out.
template <typename T>
nb::capsule EmptyCapsule() {
  return nb::capsule(new T{}, kCapsuleName<T>, [](void* pointer) noexcept {
    const std::unique_ptr<T> owned(static_cast<T*>(pointer));
    if (owned->release != nullptr) owned->release(owned.get());
  });
}

template <typename T>
T* Contents(nb::handle capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<T>);
  if (pointer == nullptr) nb::raise_python_error();
  return static_cast<T*>(pointer);
}

template <typename Data, typename Export>
nb::tuple ExportPair(const Data& data, Export export_to) {
  const nb::capsule schema = EmptyCapsule<ArrowSchema>();
  const nb::capsule array = EmptyCapsule<ArrowArray>();
  Check(export_to(data, Contents<ArrowArray>(array), Contents<ArrowSchema>(schema)));
  return nb::make_tuple(schema, array);
}

}  // namespace

nb::capsule ExportSchema(const arrow::Schema& schema) {
  nb::capsule capsule = EmptyCapsule<ArrowSchema>();
  Check(arrow::ExportSchema(schema, Contents<ArrowSchema>(capsule)));
  return capsule;
}

nb::capsule ExportStream(std::shared_ptr<arrow::RecordBatchReader> reader) {
  nb::capsule capsule = EmptyCapsule<ArrowArrayStream>();
  Check(arrow::ExportRecordBatchReader(std::move(reader), Contents<ArrowArrayStream>(capsule)));
  return capsule;
}

nb::tuple ExportArray(const arrow::Array& array) { return ExportPair(array, arrow::ExportArray); }

nb::tuple ExportBatch(const arrow::RecordBatch& batch) {
  return ExportPair(batch, arrow::ExportRecordBatch);
}

std::shared_ptr<arrow::Array> ImportArray(nb::handle source) {
  const nb::object pair = source.attr("__arrow_c_array__")();
  return Check(arrow::ImportArray(Contents<ArrowArray>(pair[1]), Contents<ArrowSchema>(pair[0])));
}

std::shared_ptr<arrow::RecordBatch> ImportBatch(nb::handle source) {
  const nb::object pair = source.attr("__arrow_c_array__")();
  return Check(
      arrow::ImportRecordBatch(Contents<ArrowArray>(pair[1]), Contents<ArrowSchema>(pair[0])));
}

std::shared_ptr<arrow::RecordBatchReader> ImportStream(const nb::capsule& stream) {
  auto* contents = Contents<ArrowArrayStream>(stream);
  return WithoutGil([&] { return arrow::ImportRecordBatchReader(contents); });
}

}  // namespace varlake::python

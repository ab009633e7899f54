#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "capsules.h"
#include "exact_numbers.h"
#include "objects.h"
#include "sql_variants.h"
#include "varlake/expr/expression.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"

namespace varlake::python {
namespace {

/// Binds `kernel(array, options)`, which reads Variants.
template <typename Kernel>
void BindReading(nb::module_& module, const char* name, Kernel kernel) {
  module.def(name, [kernel](nb::handle source, const NamedValues& keywords) {
    const auto variants = ImportArray(source);
    const auto options = Parse<UnshredOptions>(keywords);
    return ExportArray(*WithoutGil([&] { return kernel(*variants, options); }));
  });
}

/// What a scan of these rows would give SQL for the expression.
Result<std::shared_ptr<arrow::Array>> Evaluate(const arrow::RecordBatch& rows,
                                               std::string_view text, bool keeps_json_null) {
  ARROW_ASSIGN_OR_RAISE(const auto select, ParseSelect(text, *rows.schema()));
  ARROW_ASSIGN_OR_RAISE(auto values,
                        select[0]->Evaluate(rows, RowSelection::All(rows.num_rows(), 0), {}));
  if (!ContainsVariant(*select[0]->field())) return values;
  return keeps_json_null ? WithExactNumbers(std::move(values)) : ForSql(std::move(values));
}

}  // namespace

void BindKernels(nb::module_& module) {
  BindReading(module, "unshred", Unshred);
  BindReading(module, "to_json", ToJson);
  BindReading(module, "schema_of_variant", SchemaOfVariant);
  BindReading(module, "is_variant_null", IsVariantNull);
  module.def("variant_get", [](nb::handle source, std::string_view path, std::string_view type,
                               bool strict, const NamedValues& keywords) {
    const auto variants = ImportArray(source);
    const auto options = Parse<UnshredOptions>(keywords);
    const auto get = strict ? VariantGet : TryVariantGet;
    return ExportArray(*WithoutGil([&] { return get(*variants, path, type, options); }));
  });
  module.def("parse_json", [](nb::handle source, const NamedValues& keywords) {
    const auto json = ImportArray(source);
    const auto options = Parse<ParseJsonOptions>(keywords);
    return ExportArray(*WithoutGil([&] { return ParseJson(*json, options); }));
  });
  module.def("shred", [](nb::handle source, std::string_view shredding) {
    const auto variants = Check(Unshred(*ImportArray(source)));
    return ExportArray(*WithoutGil([&] { return Shred(*variants, shredding); }));
  });

  module.def("to_objects", [](nb::handle source, bool exact_decimals) {
    return ToObjects(*Check(Unshred(*ImportArray(source))), exact_decimals);
  });
  module.def("to_object", [](const nb::bytes& metadata, const nb::bytes& value, bool exact) {
    const auto view = [](const nb::bytes& of) { return std::string_view(of.c_str(), of.size()); };
    return ToObject(Check(Variant::Make(view(metadata), view(value))), exact);
  });
  module.def("from_objects", [](const nb::list& objects, int64_t first_row) {
    return ExportArray(*FromObjects(objects, first_row));
  });

  module.def("evaluate", [](nb::handle source, std::string_view expression, bool keeps_json_null) {
    const auto rows = ImportBatch(source);
    return ExportArray(*WithoutGil([&] { return Evaluate(*rows, expression, keeps_json_null); }));
  });
}

}  // namespace varlake::python

#include <arrow/record_batch.h>

#include "capsules.h"
#include "varlake/vortex.h"

namespace varlake::python {

void BindVortexFile(nb::module_& module) {
  nb::class_<VortexFile>(module, "VortexFile")
      .def_static("open",
                  [](const std::string& path, const NamedValues& keywords) {
                    const StorageScope storage(StorageIn(keywords));
                    return WithoutGil([&] { return VortexFile::Open(path); });
                  })
      .def("__arrow_c_schema__",
           [](const VortexFile& file) { return ExportSchema(*file.schema()); })
      .def("num_rows", &VortexFile::num_rows)
      .def("take", [](const VortexFile& file, const std::vector<int64_t>& rows,
                      const std::vector<int>& columns) {
        return ExportBatch(*WithoutGil([&] { return file.Take(rows, columns); }));
      });
}

}  // namespace varlake::python

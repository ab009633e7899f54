#include "calls.h"

#include "varlake/abi/error_kind.h"

namespace varlake::python {
namespace {

const char* ErrorClassOf(const Status& status) {
  switch (KindOf(status)) {
    case VARLAKE_USAGE:
      return "UsageError";
    case VARLAKE_DATA:
      return "DataError";
    case VARLAKE_NOT_FOUND:
      return "NotFoundError";
    case VARLAKE_STORAGE:
      return "StorageError";
    case VARLAKE_UNSUPPORTED:
      return "UnsupportedError";
    case VARLAKE_COMMIT_UNKNOWN:
      return "CommitOutcomeUnknownError";
    default:
      return "VarlakeError";
  }
}

}  // namespace

void Raise(const Status& status) {
  const nb::object type = status.IsOutOfMemory()
                              ? nb::borrow(PyExc_MemoryError)
                              : nb::module_::import_("varlake.errors").attr(ErrorClassOf(status));
  PyErr_SetObject(type.ptr(), Text(status.message()).ptr());
  nb::raise_python_error();
}

std::function<void(const Progress&)> Job::Reporter() {
  return [this](const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
  };
}

std::optional<Progress> Job::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

nb::str Text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), bytes.size(), "replace");
  if (text == nullptr) nb::raise_python_error();
  return nb::steal<nb::str>(text);
}

nb::list Texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(Text(text));
  return list;
}

void BindJob(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def(nb::init<>())
      .def("stop", &Job::Stop)
      .def_rw("on_commit", &Job::on_commit, nb::arg().none())
      .def("progress", [](const Job& job) -> nb::object {
        const std::optional<Progress> now = job.progress();
        if (!now) return nb::none();
        return nb::make_tuple(now->stage == Progress::Stage::kReading ? "reading" : "writing",
                              now->rows, now->fraction);
      });
}

}  // namespace varlake::python

NB_MODULE(_native, module) {
  // A database or a thread may still hold a scan when the interpreter exits.
  nanobind::set_leak_warnings(false);
  module.attr("version") = VARLAKE_VERSION;
  varlake::python::BindJob(module);
  varlake::python::BindReaders(module);
  varlake::python::BindTables(module);
  varlake::python::BindKernels(module);
  varlake::python::BindVortexFile(module);
}

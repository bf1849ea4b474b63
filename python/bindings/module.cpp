#include "keywords.hpp"

namespace halfstep::python {

nb::str to_text(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

std::string to_bytes(nb::handle text) {
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

void check_signals() {
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void warn(const std::string& text) {
  const nb::gil_scoped_acquire held;
  if (PyErr_WarnFormat(PyExc_UserWarning, 2, "%U", to_text(text).ptr()) != 0) throw nb::python_error();
}

namespace {

void translate(const std::exception_ptr& thrown, void* rejected) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type = dynamic_cast<const UnknownId*>(&error) != nullptr    ? PyExc_KeyError
                     : dynamic_cast<const InputError*>(&error) != nullptr ? PyExc_ValueError
                     : dynamic_cast<const Rejected*>(&error) != nullptr   ? static_cast<PyObject*>(rejected)
                                                                          : PyExc_RuntimeError;
    PyErr_SetObject(type, to_text(error.what()).ptr());
  }
}

void bind(nb::module_& module) {
  // Contexts are kept for as long as the interpreter runs.
  nb::set_leak_warnings(false);
  PyObject* rejected = PyErr_NewExceptionWithDoc(
      "halfstep.Rejected", "The new model was worse than one of `must_beat`, and nothing was saved.",
      PyExc_RuntimeError, nullptr);
  module.attr("Rejected") = nb::handle(rejected);
  nb::register_exception_translator(translate, rejected);
  module.attr("version") = HALFSTEP_VERSION;
  nb::class_<SharedContext>(module, "Context").def("__init__", [](SharedContext* place, nb::handle flags) {
    new (place) SharedContext(options_from<ContextOptions>(flags));
  });
  bind_data(module);
  bind_keywords(module);
  bind_model(module);
  bind_stages(module);
  bind_training(module);
}

}  // namespace
}  // namespace halfstep::python

NB_MODULE(_core, module) { halfstep::python::bind(module); }  // NOLINT: the macro's own names and parameters

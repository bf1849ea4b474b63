#include <unistd.h>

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

std::vector<std::string> bytes_of(const Names& names) {
  std::vector<std::string> ids(names.size());
  std::ranges::transform(names, ids.begin(), to_bytes);
  return ids;
}

namespace {

/// Where this thread's innermost run_released() keeps what Python raised.
thread_local std::exception_ptr* raised = nullptr;

/// Python handles them on its main thread alone.
thread_local bool hears_signals = false;

nb::object of_messages(const char* name) { return nb::module_::import_("halfstep._messages").attr(name); }

}  // namespace

void call_python(const std::function<void()>& call) try {
  const nb::gil_scoped_acquire held;
  call();
} catch (const nb::python_error&) {
  if (raised != nullptr) *raised = std::current_exception();
  throw;
}

void check_signals() {
  if (!hears_signals) return;
  call_python([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

void warn(const std::string& text) {
  call_python([&] { of_messages("warn")(to_text(text)); });
}

void run_released(const std::function<void()>& work) {
  const nb::object main_thread = nb::module_::import_("threading").attr("main_thread")();
  hears_signals = nb::cast<std::uint64_t>(main_thread.attr("ident")) == PyThread_get_thread_ident();
  std::exception_ptr own;
  const std::shared_ptr<void> restore(
      nullptr, [outer = std::exchange(raised, &own)](void* /*none*/) { raised = outer; });
  try {
    const nb::gil_scoped_release unlocked;
    const Interruption interruption(check_signals);
    work();
  } catch (...) {
    if (!own) throw;
  }
  if (own) std::rethrow_exception(own);
}

std::shared_ptr<Context> Contexts::lend() {
  // No list is ever freed: a forked child must leave its parent's GPU alone, and at exit CUDA may be gone.
  if (std::exchange(process_, getpid()) != getpid()) made_ = new std::vector<std::shared_ptr<Context>>();
  const auto idle = std::ranges::find(*made_, 1, &std::shared_ptr<Context>::use_count);
  if (idle != made_->end()) return *idle;
  std::shared_ptr<Context> context = released([&] { return std::make_shared<Context>(options_); });
  if (!context->warning().empty()) warn(context->warning());
  return made_->emplace_back(std::move(context));
}

namespace {

void translate(const std::exception_ptr& thrown, void* rejected) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object wrong_type = of_messages("WrongType");
    PyObject* type = dynamic_cast<const UnknownId*>(&error) != nullptr    ? PyExc_KeyError
                     : dynamic_cast<const WrongType*>(&error) != nullptr  ? wrong_type.ptr()
                     : dynamic_cast<const InputError*>(&error) != nullptr ? PyExc_ValueError
                     : dynamic_cast<const Rejected*>(&error) != nullptr   ? static_cast<PyObject*>(rejected)
                                                                          : PyExc_RuntimeError;
    PyErr_SetObject(type, of_messages("in_keywords")(to_text(error.what())).ptr());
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
  nb::class_<Contexts>(module, "Context").def("__init__", [](Contexts* place, nb::handle flags) {
    new (place) Contexts(options_from<ContextOptions>(flags));
  });
  bind_data(module);
  bind_keywords(module);
  bind_model(module);
  bind_features(module);
  bind_files(module);
  bind_questions(module);
  bind_stages(module);
  bind_training(module);
}

}  // namespace
}  // namespace halfstep::python

NB_MODULE(_core, module) { halfstep::python::bind(module); }  // NOLINT: the macro's own names and parameters

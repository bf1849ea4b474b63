#include <nanobind/nanobind.h>

#include "../bindings/file_calls.hpp"
#include "halfstep/interruption.hpp"

namespace halfstep::python {
namespace {

void checking(void (*check)(), const std::function<void()>& work) {
  const Interruption interruption(check);
  work();
}

constexpr FileCalls kCalls{in_files, run_job, export_model, checking};

}  // namespace
}  // namespace halfstep::python

NB_MODULE(_files, module) {  // NOLINT: the macro's own names and parameters
  module.attr("calls") = nanobind::capsule(&halfstep::python::kCalls);
}

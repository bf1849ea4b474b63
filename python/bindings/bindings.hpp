#pragma once

// What the files of the private module halfstep._core share. python/halfstep/_core.pyi declares its contents.

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <mutex>

#include "halfstep/halfstep.hpp"

namespace halfstep::python {

namespace nb = nanobind;

template <class T, std::size_t kAxes = 1>
using Input = nb::ndarray<const T, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;

template <class T, class... Traits>
Array<T> copy_of(const nb::ndarray<const T, Traits...>& input) {
  return {input.data(), input.data() + input.size()};
}

/// NumPy takes the array over.
template <class T>
nb::object to_numpy(Array<T> values, std::initializer_list<std::size_t> shape) {
  auto* kept = new Array<T>(std::move(values));
  const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Array<T>*>(pointer); });
  return nb::cast(nb::ndarray<nb::numpy, T>(kept->data(), shape, owner));
}

/// Ids are bytes, so those that are not UTF-8 travel as surrogates, as file names do.
nb::str to_text(std::string_view bytes);
std::string to_bytes(nb::handle text);

/// A Context that Python's threads take turns at.
class SharedContext {
 public:
  explicit SharedContext(const ContextOptions& options) : context_(options) {}

  /// Runs work(context) without the GIL.
  template <class Work>
  auto run(const Work& work) {
    const nb::gil_scoped_release released;
    const std::scoped_lock turn(lock_);
    return work(context_);
  }

 private:
  /// A callback may use the context again.
  std::recursive_mutex lock_;
  Context context_;
};

/// From within SharedContext::run(): throws if Ctrl-C has been pressed.
void check_signals();
/// A UserWarning, which throws if warnings are errors. The GIL need not be held.
void warn(const std::string& text);

void bind_data(nb::module_& module);
void bind_keywords(nb::module_& module);
void bind_model(nb::module_& module);
void bind_stages(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace halfstep::python

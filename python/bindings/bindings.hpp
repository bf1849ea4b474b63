#pragma once

// What the files of the private module halfstep._core share. python/halfstep/_core.pyi declares its contents.

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <sys/types.h>

#include <algorithm>
#include <memory>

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

using Names = std::vector<nb::str>;
std::vector<std::string> bytes_of(const Names& names);

/// From ids of a line each: int64 if all are integers as Python writes them, and otherwise str.
nb::object ids_array(std::string_view lines, bool as_text = false);

/// It reaches Python as a TypeError that is a ValueError too.
class WrongType : public InputError {
 public:
  using InputError::InputError;
};

/// Runs `call` with the GIL. What it raises comes out of released() as it is, whatever the library makes of
/// it.
void call_python(const std::function<void()>& call);
/// Throws if Ctrl-C has been pressed.
void check_signals();
/// For should_stop, which the library asks where it calls nothing else.
inline bool never_but_for_signals() {
  check_signals();
  return false;
}
/// A UserWarning, which throws if warnings are errors. The GIL need not be held.
void warn(const std::string& text);

void run_released(const std::function<void()>& work);

/// Returns work(), which runs without the GIL, and which Ctrl-C stops.
template <class Work>
auto released(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_released(work);
  } else {
    std::optional<decltype(work())> result;
    run_released([&] { result.emplace(work()); });
    return std::move(result).value();
  }
}

/// Contexts of one kind. Each call has one to itself, so no thread waits for another's work.
class Contexts {
 public:
  explicit Contexts(const ContextOptions& options) : for_questions(options), options_(options) {}

  /// Returns released(work(context)).
  template <class Work>
  auto run(const Work& work) {
    const std::shared_ptr<Context> context = lend();
    return released([&] { return work(*context); });
  }

  const SharedDevice for_questions;

 private:
  std::shared_ptr<Context> lend();

  ContextOptions options_;
  /// The GIL guards these. One that only this list holds is idle.
  std::vector<std::shared_ptr<Context>>* made_ = nullptr;
  pid_t process_ = 0;
};

/// A Source of files, or Interactions, which it takes over.
Source take_source(nb::handle data);

void bind_data(nb::module_& module);
void bind_features(nb::module_& module);
void bind_files(nb::module_& module);
void bind_keywords(nb::module_& module);
void bind_model(nb::module_& module);
void bind_questions(nb::module_& module);
void bind_stages(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace halfstep::python

// NMF and the polar decomposition, each for float32 and for float64.

#include "keywords.hpp"

namespace halfstep::python {
namespace {

template <class T>
HostMatrix<T> matrix_of(const Input<T, 2>& input) {
  return {static_cast<Offset>(input.shape(0)), static_cast<Offset>(input.shape(1)), copy_of(input)};
}

template <class T>
nb::object array_of(HostMatrix<T> matrix) {
  return to_numpy(std::move(matrix.values),
                  {static_cast<std::size_t>(matrix.rows), static_cast<std::size_t>(matrix.columns)});
}

template <class T>
using Start = std::optional<Input<T, 2>>;

/// Returns W, H, the objective, the number of iterations, and why it stopped.
template <class T, class X>
nb::tuple factor(Contexts& contexts, const X& x, nb::handle flags, const Start<T>& w, const Start<T>& h,
                 bool fixed_h) {
  const auto options = options_from<NmfOptions>(flags);
  NmfSetup<T> setup{.fixed_h = fixed_h,
                    .on_iteration = [](const NmfIteration& /*step*/) { check_signals(); }};
  if (w) setup.w = matrix_of(*w);
  if (h) setup.h = matrix_of(*h);
  Nmf<T> result = contexts.run([&](Context& context) { return nmf(context, x, options, setup); });
  std::ranges::for_each(result.warnings, warn);
  return nb::make_tuple(array_of(std::move(result.w)), array_of(std::move(result.h)), result.objective,
                        result.history.size(), name_of(result.stop));
}

template <class T>
nb::tuple decompose(Contexts& contexts, const Input<T, 2>& input, nb::handle flags) {
  auto options = options_from<PolarOptions>(flags);
  options.on_iteration = check_signals;
  auto [q, h] = contexts.run([&](Context& context) {
    const Matrix<T> a(context, matrix_of(input));
    const Matrix<T> rotation(context, a.rows, a.columns);
    const Matrix<T> stretch(context, a.columns, a.columns);
    polar<T>(context, a, rotation, stretch, options);
    return std::pair(download(context, rotation), download(context, stretch));
  });
  return nb::make_tuple(array_of(std::move(q)), array_of(std::move(h)));
}

template <class T>
void bind_for(nb::module_& module) {
  const auto given = nb::arg().noconvert();
  const auto or_none = nb::arg().noconvert().none();
  module.def(
      "dense_nmf",
      [](Contexts& contexts, const Input<T, 2>& x, nb::handle flags, const Start<T>& w, const Start<T>& h,
         bool fixed_h) { return factor<T>(contexts, matrix_of(x), flags, w, h, fixed_h); },
      given, given, given, or_none, or_none, given);
  module.def(
      "sparse_nmf",
      [](Contexts& contexts, Offset columns, const Input<Offset>& offsets, const Input<Index>& indices,
         const Input<T>& values, nb::handle flags, const Start<T>& w, const Start<T>& h, bool fixed_h) {
        const HostSparse<T> x{static_cast<Offset>(offsets.size()) - 1, columns, copy_of(offsets),
                              copy_of(indices), copy_of(values)};
        return factor<T>(contexts, x, flags, w, h, fixed_h);
      },
      given, given, given, given, given, given, or_none, or_none, given);
  module.def("polar", decompose<T>, given, given, given);
}

}  // namespace

void bind_stages(nb::module_& module) {
  bind_for<float>(module);
  bind_for<double>(module);
}

}  // namespace halfstep::python

#pragma once

// Every operation on cells. To add one, write its function and list it here: both back ends then have it.

#include <variant>

#include "device/matrix_kernels.hpp"
#include "kernels/common/linalg/cell_functions.hpp"
#include "kernels/common/linalg/gram_functions.hpp"
#include "kernels/common/linalg/layer_functions.hpp"
#include "kernels/common/nmf/nmf_functions.hpp"

namespace halfstep {

template <class T>
struct Mapper : std::variant<cell::Fill<T>, cell::Affine<T>, cell::Add<T>, cell::Apply<T>,
                             cell::CopyTriangle<T>, cell::Symmetrize<T>, cell::Divide<T>, cell::Densify<T>,
                             cell::LowerBound<T>, cell::Gather<T>, cell::Lookup<T>, cell::ScatterKeys,
                             cell::ScatterAdd<T>, cell::ActivationGradient<T>, cell::Normalize<T>,
                             cell::Remember<T>, cell::WindowGradient<T>, cell::Adam<T>, cell::Unfold<T>,
                             cell::Pad<T>, cell::SplitDiagonal<T>> {
  using Mapper::variant::variant;
};

template <class T>
struct Reducer
    : std::variant<cell::Sum<T>, cell::Compare<T>, cell::OffIdentity<T>, cell::Largest<T>, cell::Weigh<T>,
                   cell::MultiplicativeUpdate<T>, cell::HalsUpdate<T>, cell::Exponentiate<T>,
                   cell::NoiseContrast<T>, cell::FilterGradient<T>, cell::ScaledProduct<T>> {
  using Reducer::variant::variant;
};

}  // namespace halfstep

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "halfstep/interactions.hpp"

namespace halfstep {

/// Expected row lengths are log-normal with this sigma, and no longer than `cap`.
struct Skew {
  double sigma;
  double cap;
};

struct Shape {
  std::string_view name;
  Index users;
  Index items;
  Offset entries;
  Skew user_skew;
  Skew item_skew;

  /// The same ids with another number of entries, and every row's length in proportion.
  [[nodiscard]] Shape with_entries(Offset count) const;
};

/// A small set to try things on, two with the size and skew of public sets, and one of mostly short rows.
inline constexpr std::array kShapes = {
    Shape{"sample", 2'000, 1'000, 120'000, {0.6, 400}, {0.8, 1'500}},
    Shape{"netflix", 480'189, 17'770, 99'072'112, {1.25, 17'653}, {2.15, 232'944}},
    Shape{"ml20m", 138'493, 26'744, 20'000'263, {1.2, 9'254}, {2.7, 67'310}},
    Shape{"longtail", 5'000'000, 1'000'000, 100'000'000, {1.0, 5'000}, {2.0, 500'000}},
};

/// Ratings from 1 to 5: biases, 16 hidden tastes and noise.
/// Pairs are distinct and no user or item is left out.
Interactions generate(const Shape& shape, std::uint64_t seed = 0);

}  // namespace halfstep

#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string_view>

#include "halfstep/interactions.hpp"

namespace halfstep {

/// Expected row lengths are log-normal with this sigma, and no longer than `cap`.
struct Skew {
  double sigma;
  double cap = std::numeric_limits<double>::infinity();
};

enum class ShapeKind : std::uint8_t {
  /// Ratings from 1 to 5: biases, 16 hidden tastes and noise.
  /// Pairs are distinct and no user or item is left out.
  kRatings,
  /// A log of events without values. Each pair is drawn alone, so some repeat and some ids never occur.
  kEvents,
  /// The same, with ids of 32 hexadecimal digits in place of integers.
  kHexEvents,
};

struct Shape {
  std::string_view name;
  Index users;
  Index items;
  Offset entries;
  Skew user_skew;
  Skew item_skew;
  ShapeKind kind = ShapeKind::kRatings;

  /// The same ids with another number of entries, and every row's length in proportion.
  [[nodiscard]] Shape with_entries(Offset count) const;
};

/// A small set to try things on, two with the size and skew of public sets, one of mostly short rows,
/// and three logs for whole jobs at industrial size.
inline constexpr std::array kShapes = {
    Shape{"sample", 2'000, 1'000, 120'000, {0.6, 400}, {0.8, 1'500}},
    Shape{"netflix", 480'189, 17'770, 99'072'112, {1.25, 17'653}, {2.15, 232'944}},
    Shape{"ml20m", 138'493, 26'744, 20'000'263, {1.2, 9'254}, {2.7, 67'310}},
    Shape{"longtail", 5'000'000, 1'000'000, 100'000'000, {1.0, 5'000}, {2.0, 500'000}},
    Shape{"uuid", 10'000'000, 1'000'000, 100'000'000, {1.0}, {2.0}, ShapeKind::kHexEvents},
    Shape{"catalogue", 1'000'000, 1'400'000, 50'000'000, {1.0}, {2.0}, ShapeKind::kEvents},
    Shape{"billion", 50'000'000, 2'000'000, 1'000'000'000, {1.0}, {2.0}, ShapeKind::kEvents},
};

/// The data depends on the shape and the seed alone.
Interactions generate(const Shape& shape, std::uint64_t seed = 0);

/// What a generated table holds.
struct Generated {
  Index users = 0;
  Index items = 0;
  Offset entries = 0;
};

/// Writes generate()'s data as write_interactions() does. Events go instead to a folder of Parquet parts,
/// drawn and written in parallel and never whole in memory, if `path` has no extension; it must be new or
/// empty. Link halfstep::tables for this one.
Generated write_generated(const Shape& shape, const std::filesystem::path& path, std::uint64_t seed = 0);

}  // namespace halfstep

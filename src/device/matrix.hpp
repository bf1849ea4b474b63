#pragma once

#include <cstdint>

#include "base/portable.hpp"
#include "device/buffer.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// Rows of factors are padded with zeros to this many, which makes a 16-bit row whole 32-byte sectors.
inline constexpr int kStrideMultiple = 16;

/// Rows of whole 128-byte cache lines are gathered faster still, which is worth up to a third more padding.
constexpr int stride_for(int factors) {
  const int whole_lines = round_up(factors, 64);
  return whole_lines * 3 <= factors * 4 ? whole_lines : round_up(factors, kStrideMultiple);
}

/// A view of float32 rows on a device, each `stride` long with zeros after the first `factors`.
struct Rows {
  float* data = nullptr;
  Index count = 0;
  int factors = 0;
  int stride = 0;

  HALFSTEP_SHARED float* operator[](Offset row) const { return data + row * stride; }
  [[nodiscard]] HALFSTEP_SHARED Offset elements() const { return Offset{count} * stride; }
  [[nodiscard]] Rows slice(Index first, Index rows) const { return {(*this)[first], rows, factors, stride}; }
};

struct CsrView {
  const Offset* offsets = nullptr;
  const Index* columns = nullptr;
  const float* values = nullptr;
  Index rows = 0;
};

/// Compressed sparse rows on a device.
struct Csr {
  Buffer<Offset> offsets;
  Buffer<Index> columns;
  Buffer<float> values;

  [[nodiscard]] CsrView view() const {
    return {offsets.data(), columns.data(), values.data(), static_cast<Index>(offsets.size() - 1)};
  }
};

enum class Axis : std::uint8_t { kUsers, kItems };

constexpr Axis other_than(Axis axis) { return axis == Axis::kUsers ? Axis::kItems : Axis::kUsers; }

/// How entries become a Csr. Its rows are users or items: of those from `first_row` on, one in each
/// `ids_a_row`.
struct CsrShape {
  Axis axis = Axis::kUsers;
  Index first_row = 0;
  Index rows = 0;
  Index columns = 0;
  Index ids_a_row = 1;

  [[nodiscard]] HALFSTEP_SHARED Index row_of(const Entry& entry) const {
    return ((axis == Axis::kUsers ? entry.user : entry.item) - first_row) / ids_a_row;
  }
  [[nodiscard]] HALFSTEP_SHARED Index column_of(const Entry& entry) const {
    return axis == Axis::kUsers ? entry.item : entry.user;
  }
};

}  // namespace halfstep

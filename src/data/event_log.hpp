#pragma once

#include <cstdint>
#include <string_view>

#include "data/skewed_rows.hpp"

namespace halfstep {

/// The users or the items of some events.
struct EventColumn {
  Array<std::int64_t> rows;
  /// Empty where the rows are the ids. The texts lie in `digits`.
  Array<std::string_view> texts;
  Array<char> digits;

  [[nodiscard]] IdSpan ids() const { return texts.empty() ? IdSpan(rows) : IdSpan(texts); }
};

struct Events {
  EventColumn users;
  EventColumn items;
};

/// The events of a shape. Each depends on its number alone, so threads can draw any of them in any order.
class EventLog {
 public:
  /// Throws InputError for an empty shape.
  EventLog(const Shape& shape, std::uint64_t seed);

  /// Events [begin, end).
  [[nodiscard]] Events draw_events(Offset begin, Offset end) const;

 private:
  [[nodiscard]] EventColumn draw_column(const SkewedRows& side, std::uint64_t key, Offset begin,
                                        Offset end) const;

  ShapeKind kind_;
  std::uint64_t seed_;
  SkewedRows users_;
  SkewedRows items_;
};

}  // namespace halfstep

#include "data/event_log.hpp"

#include <array>

#include "base/fail.hpp"
#include "base/random.hpp"

namespace halfstep {
namespace {

enum LogStream : std::uint8_t { kLogUserWeights, kLogItemWeights, kLogUsers, kLogItems };

constexpr std::size_t kHexDigits = 32;

ShapeKind checked_kind(const Shape& shape) {
  if (shape.users < 1 || shape.items < 1 || shape.entries < 1)
    refuse("a shape needs at least one user, one item and one entry");
  return shape.kind;
}

/// The row times each of two constants, lowest byte first. They are odd, so different rows get different ids.
std::string_view spell_hex(std::uint64_t row, char* const digits) {
  constexpr std::array<std::uint64_t, 2> kFactors = {0x1e3779b97f4a7c15, 0x42b2ae3d27d4eb4f};
  constexpr std::string_view kAlphabet = "0123456789abcdef";
  char* digit = digits;
  for (const std::uint64_t factor : kFactors) {
    for (unsigned shift = 0; shift < 64; shift += 8) {
      const auto byte = static_cast<std::uint8_t>(row * factor >> shift);
      *digit++ = kAlphabet[byte / 16];
      *digit++ = kAlphabet[byte % 16];
    }
  }
  return {digits, kHexDigits};
}

}  // namespace

EventLog::EventLog(const Shape& shape, std::uint64_t seed)
    : kind_(checked_kind(shape)),
      seed_(seed),
      users_(shape.users, shape.entries, shape.user_skew, draw(seed, kLogUserWeights)),
      items_(shape.items, shape.entries, shape.item_skew, draw(seed, kLogItemWeights)) {}

Events EventLog::draw_events(Offset begin, Offset end) const {
  return {draw_column(users_, draw(seed_, kLogUsers), begin, end),
          draw_column(items_, draw(seed_, kLogItems), begin, end)};
}

EventColumn EventLog::draw_column(const SkewedRows& side, std::uint64_t key, Offset begin, Offset end) const {
  const Offset count = end - begin;
  EventColumn column{Array<std::int64_t>(count)};
  for (Offset i = 0; i < count; ++i) column.rows[i] = side(draw(key, begin + i));
  if (kind_ != ShapeKind::kHexEvents) return column;
  column.digits.resize(count * kHexDigits);
  column.texts.resize(count);
  for (Offset i = 0; i < count; ++i)
    column.texts[i] = spell_hex(column.rows[i], &column.digits[i * kHexDigits]);
  return column;
}

}  // namespace halfstep

#pragma once

// Numbers as people write them in a catalogue: $2,087.45, 1.369,60 € or 12 500.

#include <optional>
#include <string>
#include <string_view>

#include "data/cells.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

/// Finds whether fractions follow a point or a comma, from the words that can be read in only one way.
class DecimalPoll {
 public:
  void hear(std::string_view word);
  /// `otherwise` is for words that leave it open, as 1,369 and 7 do.
  [[nodiscard]] Decimal winner(Decimal otherwise) const {
    const Offset lead = lead_of_point_ != 0 ? lead_of_point_ : lead_among_prices_;
    return lead == 0 ? otherwise : lead > 0 ? Decimal::kPoint : Decimal::kComma;
  }

 private:
  Offset lead_of_point_ = 0;
  /// Beside a currency, three digits after a mark are seldom a fraction.
  Offset lead_among_prices_ = 0;
};

/// Without its currency and thousands marks, and with a decimal point. Nothing if the word is no such number.
/// `usual` decides only if it can be read in both ways.
std::optional<std::string> plain_amount(std::string_view word, Decimal usual);

}  // namespace halfstep

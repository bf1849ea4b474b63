#include "als/fixed_side.hpp"

#include "tests/support/support.hpp"
#include "tests/support/thread_ranks.hpp"

namespace halfstep::test {
namespace {

constexpr int kFactors = 3;

/// Of IEEE's 16-bit format, for numbers that are 0 or normal.
float widened(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  return exponent == 0
             ? 0
             : std::ldexp((bits >> 15 != 0 ? -1.0F : 1.0F) * static_cast<float>(1024 + (bits & 1023)),
                          exponent - 25);
}

/// Small whole numbers, which 16 bits hold exactly, times `scale`.
Side numbered_side(Index rows, float scale) {
  Side side{Ids::numbered(rows), {}, {}};
  for (Index row = 0; row < rows; ++row) {
    for (const Index number : {row % 200, row / 200, -1})
      side.factors.push_back(scale * static_cast<float>(number));
    side.bias.push_back(scale * static_cast<float>(row));
  }
  return side;
}

class Exchanging : public OnDevice {
 protected:
  /// What the view holds, in the order of the rows.
  static Side read(Backend& backend, const FixedView& view, const Layout& layout) {
    const Offset stride = stride_for(kFactors);
    Array<float> table(layout.slots() * stride);
    if (view.table.storage == Storage::kFloat16) {
      Array<std::uint16_t> halves(table.size());
      backend.download(halves.data(), view.table.data, halves.size() * 2);
      std::ranges::transform(halves, table.begin(), widened);
    } else {
      backend.download(table.data(), view.table.data, table.size() * 4);
    }
    Array<float> biases(layout.slots());
    backend.download(biases.data(), view.bias, biases.size() * 4);

    Side side;
    for (Index row = 0; row < layout.rows(); ++row) {
      const Index slot = layout.dealing().slot_of(layout.position_of(row));
      for (int i = 0; i < kFactors; ++i) side.factors.push_back(view.table.unit * table[slot * stride + i]);
      side.bias.push_back(biases[slot]);
    }
    return side;
  }
};

TEST_P(Exchanging, EveryRankGetsEveryRowAlsoWhenTheScaleChangesAfterSending) {
  for (const auto& [rows, count] : {std::pair(2, 3), {597, 1}, {597, 5}, {40'001, 3}}) {
    std::vector<Offset> lengths(rows);
    for (Index row = 0; row < rows; ++row) lengths[row] = row * 7 % 31;
    const auto body = [&](const std::shared_ptr<Communicator>& ranks) {
      Context own(shared_device(), ranks);
      Exchange& exchange = own.connect();
      const Layout layout(lengths, ranks->rank(), ranks->size());
      Factors factors(own.backend(), layout, kFactors, true);
      FixedSide fixed(own.backend(), *ranks, exchange, factors,
                      with(Feedback::kExplicit, factors.rows().factors));
      // The second has the first one's scale. The third would overflow it, and the fourth vanish in the
      // third's.
      for (const float scale : {1.0F, -1.0F, 0x1p20F, 0x1p-20F}) {
        const Side side = numbered_side(std::ssize(lengths), scale);
        factors.assign(*ranks, side.ids, side);
        for (const Chunk& chunk : layout.chunks()) {
          fixed.publish({{chunk.first, chunk.own, &chunk},
                         factors.rows().slice(chunk.first, chunk.own),
                         factors.biases()[chunk.first]});
        }
        exchange.finish();
        factors.measure(*ranks);
        const Side arrived = read(own.backend(), fixed.prepare(), layout);
        EXPECT_TRUE(arrived.factors == side.factors) << lengths.size() << " rows, times " << scale;
        EXPECT_TRUE(arrived.bias == side.bias) << lengths.size() << " rows, times " << scale;
      }
    };
    on_ranks(count, body, /*piece_bytes=*/100'000);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Exchanging, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test

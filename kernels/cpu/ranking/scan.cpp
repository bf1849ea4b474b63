// One query against a table. Its time goes into reading the table, so a sketch is read in its place.
//
// A row y is sketched as u z, where z holds whole numbers of 8 bits. By Cauchy and Schwarz,
//
//     q . y  <=  u (q . z) + |q| |y - u z|
//
// The sketch lies in panels of 32 rows. A word holds four factors of one row, and a panel has the first word
// of each of its rows, then the second, and so on. A lane therefore sums one row, and no sum crosses lanes.

#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "device/host_ranking.hpp"
#include "kernels/cpu/product.hpp"
#include "kernels/cpu/ranking/best_items.hpp"

namespace halfstep::cpu {
namespace {

constexpr int kPanelRows = 32;
constexpr int kWordFactors = 4;
constexpr int kAheadWords = 1024;
/// A longer table is shared among the threads.
constexpr Offset kPartRows = Offset{1} << 18;

double norm_of(std::span<const float> row) {
  return std::sqrt(
      std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), [](double x) { return x * x; }));
}

/// Scores the rows that it is given a few at a time, with the product of top_items().
class Scorer {
 public:
  Scorer(const Scan& problem, const BestItems& list)
      : problem_(problem), list_(list), panel_(problem.query.size() * kWidth, 0.0F) {}

  void add(Index row) {
    const Offset factors = std::ssize(problem_.query);
    const float scale = problem_.scales.empty() ? 1 : problem_.scales[row];
    for (Offset i = 0; i < factors; ++i)
      panel_[i * kWidth + count_] = problem_.table[row * factors + i] * scale;
    rows_[count_++] = row;
    if (count_ == kWidth) flush();
  }

  void flush() {
    const Offset factors = std::ssize(problem_.query);
    std::array<float, kWidth> scores;
    vectorized([&] {
      multiply_block<float>({problem_.query.data(), 1, factors, factors}, {panel_.data(), factors, kWidth},
                            scores.data());
    });
    for (int i = 0; i < count_; ++i) list_.offer({rows_[i], scores[i] + offset_of(rows_[i])});
    count_ = 0;
  }

  [[nodiscard]] float offset_of(Offset row) const {
    return problem_.offsets.empty() ? 0 : problem_.offsets[row];
  }

 private:
  static constexpr int kWidth = kStrideMultiple;

  const Scan& problem_;
  const BestItems& list_;
  Array<float> panel_;
  std::array<Index, kWidth> rows_{};
  int count_ = 0;
};

/// q . z for each row of a panel. `query` is padded to whole words.
void multiply_panel(std::span<const float> query, const std::uint32_t* words, float* products) {
  using Words [[gnu::vector_size(sizeof(Packet))]] = std::uint32_t;
  using Signed [[gnu::vector_size(sizeof(Packet))]] = std::int32_t;
  constexpr Offset kPackets = kPanelRows / kLanes;
  Packet sums[kPackets] = {};
  for (std::size_t first = 0; first < query.size(); first += kWordFactors, words += kPanelRows) {
    // The processor's own prefetcher stops at the end of each page.
    __builtin_prefetch(words + kAheadWords);
    __builtin_prefetch(words + kAheadWords + kPanelRows / 2);
    for (int byte = 0; byte < kWordFactors; ++byte) {
      for (Offset i = 0; i < kPackets; ++i) {
        Words packed;
        std::memcpy(&packed, words + i * kLanes, sizeof(packed));
        const Signed numbers = __builtin_convertvector(packed << (24 - 8 * byte), Signed) >> 24;
        sums[i] += query[first + byte] * __builtin_convertvector(numbers, Packet);
      }
    }
  }
  std::memcpy(products, sums, sizeof(sums));
}

/// Gives the scorer those of rows [begin, end) whose bounds beat the list so far. `begin` starts a panel.
void screen(const Scan& problem, Offset begin, Offset end, const BestItems& list, Scorer& scorer) {
  const Sketch& sketch = *problem.sketch;
  const auto norm = static_cast<float>(norm_of(problem.query));
  Array<float> query(round_up<Offset>(std::ssize(problem.query), kWordFactors), 0.0F);
  std::ranges::copy(problem.query, query.begin());
  for (Offset first = begin; first < end; first += kPanelRows) {
    const Offset count = std::min<Offset>(kPanelRows, end - first);
    std::array<float, kPanelRows> bounds;
    const float threshold = list.threshold();
    int hopeful = 0;
    vectorized([&] {
      multiply_panel(query, &sketch.words[first * std::ssize(query) / kWordFactors], bounds.data());
      // FLT_MIN stands for what underflow may have lost.
      for (Offset i = 0; i < kPanelRows; ++i)
        bounds[i] = bounds[i] * sketch.units[first + i] + norm * sketch.errors[first + i] + FLT_MIN;
      if (!problem.scales.empty()) {
        for (Offset i = 0; i < count; ++i) bounds[i] *= problem.scales[first + i];
      }
      if (!problem.offsets.empty()) {
        for (Offset i = 0; i < count; ++i) bounds[i] += problem.offsets[first + i];
      }
      for (const float bound : bounds) hopeful += bound <= threshold ? 0 : 1;
    });
    for (Offset i = 0; hopeful > 0 && i < count; ++i) {
      if (!(bounds[i] <= threshold)) scorer.add(static_cast<Index>(first + i));
    }
  }
}

/// `begin` and `end` count the candidates if there are any, and otherwise the rows.
void scan_part(const Scan& problem, Offset begin, Offset end, std::span<ScoredItem> slots) {
  const BestItems list{slots, problem.excluded};
  list.clear();
  Scorer scorer(problem, list);
  if (problem.sketch != nullptr && !problem.candidates) {
    screen(problem, begin, end, list, scorer);
  } else {
    for (Offset i = begin; i < end; ++i) {
      const Index row = problem.candidates ? (*problem.candidates)[i] : static_cast<Index>(i);
      if (scorer.offset_of(row) != no_item().score) scorer.add(row);
    }
  }
  scorer.flush();
  list.finish();
}

}  // namespace

Sketch::Sketch(std::span<const float> table, int factors) {
  const Offset rows = std::ssize(table) / factors;
  const Offset row_words = ceil_div(factors, kWordFactors);
  units.assign(round_up<Offset>(rows, kPanelRows), 0);
  errors.assign(units.size(), 0);
  words.resize(units.size() * row_words + kAheadWords);
  parallel_zero(words.data(), words.size() * sizeof(words[0]));
  // Both products are sums in float32, each within factors * 2^-24 |q| |y| of the truth. This is twice that.
  const double rounding = (factors + 8) * 0x1p-22;
  parallel_for(rows, kRowBlock, [&](Offset row) {
    const std::span<const float> y = table.subspan(row * factors, factors);
    float largest = 0;
    for (const float x : y) largest = std::max(largest, std::abs(x));
    const float unit = std::max(largest / 127, FLT_MIN);
    std::uint32_t* own = &words[row / kPanelRows * kPanelRows * row_words + row % kPanelRows];
    double missed = 0;
    for (Offset i = 0; i < factors; ++i) {
      const float step = std::min(127.0F, std::max(-127.0F, y[i] / unit));
      const int number = static_cast<int>(step + std::copysign(0.5F, step));
      const double rest = y[i] - double{unit} * number;
      missed += rest * rest;
      own[i / kWordFactors * kPanelRows] |= (static_cast<std::uint32_t>(number) & 0xffU)
                                            << (i % kWordFactors * 8);
    }
    units[row] = unit;
    errors[row] = static_cast<float>(std::sqrt(missed) + rounding * (norm_of(y) + std::sqrt(missed)));
  });
}

void scan(const Scan& problem, std::span<ScoredItem> list) {
  if (list.empty()) return;
  const Offset count = problem.candidates ? std::ssize(*problem.candidates)
                                          : std::ssize(problem.table) / std::ssize(problem.query);
  if (count <= kPartRows) return scan_part(problem, 0, count, list);
  const Offset width = std::min(std::ssize(list), kPartRows);
  Array<ScoredItem> best(ceil_div(count, kPartRows) * width);
  parallel_blocks(count, kPartRows, [&](Offset begin, Offset end) {
    scan_part(problem, begin, end, std::span(best).subspan(begin / kPartRows * width, width));
  });
  std::fill(std::partial_sort_copy(best.begin(), best.end(), list.begin(), list.end(), ranks_before),
            list.end(), no_item());
}

}  // namespace halfstep::cpu

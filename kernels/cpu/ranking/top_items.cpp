// A thread scores a block of queries against one panel of items after another, and keeps a heap for each
// query. The items come in order of falling norm, so a query leaves its block once no later one could enter
// its list.

#include "base/parallel_sort.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/product.hpp"
#include "kernels/cpu/ranking/best_items.hpp"

namespace halfstep::cpu {
namespace {

constexpr Offset kPanelItems = 128;
constexpr Offset kBlockQueries = 96;

/// With room for the rounding of a float32 score. In float64 no square underflows.
float norm_bound(const Rows& rows, Offset row) {
  double squares = 0;
  for (int i = 0; i < rows.factors; ++i) squares += double{rows[row][i]} * rows[row][i];
  return static_cast<float>(std::sqrt(squares) * (1 + 0x1p-12));
}

struct NormedItem {
  float norm;
  Index item;

  bool operator<(const NormedItem& other) const {
    return ranks_before({item, norm}, {other.item, other.norm});
  }
};

/// The items that may be listed.
class Panels {
 public:
  explicit Panels(const RankingProblem& problem) : factors_(problem.items.factors) {
    sort_by_norm(problem);
    const Offset places = round_up(std::ssize(by_norm_), kPanelItems);
    panels_.assign(places * factors_, 0.0F);
    offsets_.assign(places, no_item().score);
    parallel_for(std::ssize(by_norm_), kPanelItems, [&](Offset place) {
      const Index item = by_norm_[place].item;
      float* column = &panels_[place / kPanelItems * kPanelItems * factors_ + place % kPanelItems];
      for (Offset i = 0; i < factors_; ++i) column[i * kPanelItems] = problem.items[item][i];
      offsets_[place] = problem.item_offsets[item];
    });
    later_offsets_.resize(places / kPanelItems);
    float largest = no_item().score;
    for (Offset place = places - 1; place >= 0; --place)
      later_offsets_[place / kPanelItems] = largest = std::max(largest, offsets_[place]);
  }

  [[nodiscard]] Offset size() const { return std::ssize(later_offsets_); }
  [[nodiscard]] View<const float> operator[](Offset panel) const {
    return {&panels_[panel * kPanelItems * factors_], factors_, kPanelItems};
  }

  /// No item from this panel on scores more.
  [[nodiscard]] float ceiling(Offset panel, float query_norm) const {
    return query_norm * by_norm_[panel * kPanelItems].norm + later_offsets_[panel];
  }

  void offer(Offset panel, const float* dots, const BestItems& list) const {
    const Offset first = panel * kPanelItems;
    const float threshold = list.threshold();
    int may_enter = 0;
    for (Offset i = 0; i < kPanelItems; ++i) may_enter += dots[i] + offsets_[first + i] >= threshold ? 1 : 0;
    if (may_enter == 0) return;
    for (Offset i = 0; i < std::min(kPanelItems, std::ssize(by_norm_) - first); ++i)
      list.offer({by_norm_[first + i].item, dots[i] + offsets_[first + i]});
  }

 private:
  void sort_by_norm(const RankingProblem& problem) {
    for (Index item = 0; item < problem.items.count; ++item) {
      if (problem.item_offsets[item] > no_item().score) by_norm_.push_back({0, item});
    }
    parallel_for(by_norm_.size(), kRowBlock, [&](std::size_t i) {
      // NaN would have no place in the order.
      by_norm_[i].norm = std::fmin(norm_bound(problem.items, by_norm_[i].item), INFINITY);
    });
    parallel_sort(by_norm_);
  }

  Offset factors_;
  Array<NormedItem> by_norm_;
  /// Each is factors x kPanelItems.
  Array<float> panels_;
  Array<float> offsets_;
  /// The largest from each panel on.
  Array<float> later_offsets_;
};

BestItems list_of(const RankingProblem& problem, Offset query) {
  return {std::span(problem.lists + query * problem.top, problem.top),
          {problem.excluded.columns + problem.excluded.offsets[query],
           problem.excluded.columns + problem.excluded.offsets[query + 1]}};
}

void rank_block(const RankingProblem& problem, const Panels& panels, Offset begin, Offset end) {
  struct Query {
    BestItems list;
    float norm;
  };
  const Offset stride = problem.queries.stride;
  std::vector<Query> queries;
  for (Offset query = begin; query < end; ++query) {
    queries.push_back({list_of(problem, query), norm_bound(problem.queries, query)});
    queries.back().list.clear();
  }
  Array<float> rows(problem.queries[begin], problem.queries[end]);
  Array<float> dots(kBlockQueries * kPanelItems);

  for (Offset panel = 0; panel < panels.size() && !queries.empty(); ++panel) {
    for (Offset i = std::ssize(queries) - 1; i >= 0; --i) {
      if (!(panels.ceiling(panel, queries[i].norm) < queries[i].list.threshold())) continue;
      std::memmove(&rows[i * stride], &rows[(queries.size() - 1) * stride], stride * sizeof(float));
      queries[i] = queries.back();
      queries.pop_back();
    }
    vectorized([&] {
      multiply_block<float>({rows.data(), std::ssize(queries), problem.queries.factors, stride},
                            panels[panel], dots.data());
      for (Offset i = 0; i < std::ssize(queries); ++i)
        panels.offer(panel, &dots[i * kPanelItems], queries[i].list);
    });
  }
  for (Offset query = begin; query < end; ++query) list_of(problem, query).finish();
}

}  // namespace

void CpuBackend::top_items(const RankingProblem& problem) {
  const Panels panels(problem);
  parallel_blocks(problem.queries.count, kBlockQueries,
                  [&](Offset begin, Offset end) { rank_block(problem, panels, begin, end); });
}

}  // namespace halfstep::cpu

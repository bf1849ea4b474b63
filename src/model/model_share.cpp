#include "model/model_share.hpp"

#include "base/parallel.hpp"
#include "comm/runs.hpp"
#include "data/id_runs.hpp"

namespace halfstep {
namespace {

/// Rows that the ranks want of one another's runs.
class Requests {
 public:
  /// `rows` are of the whole, and ascend.
  Requests(Communicator& ranks, Index run_size, std::span<const Index> rows) : ranks_(ranks) {
    const std::vector<Index> cuts = cuts_of_runs(ranks, run_size);
    std::vector<Offset> offsets;
    offsets.reserve(cuts.size());
    for (const Index cut : cuts) offsets.push_back(std::ranges::lower_bound(rows, cut) - rows.begin());
    asked_ = exchange(ranks, Array<Index>(rows.begin(), rows.end()), offsets);
    for (Index& row : asked_) row -= cuts[ranks.rank()];
    askers_ = arrival_offsets(ranks, offsets);
  }

  /// The elements of the rows that this rank wants, end to end. cells_of(row) spans those of a row of its
  /// run.
  template <class T, class CellsOf>
  [[nodiscard]] Array<T> answer(const CellsOf& cells_of) const {
    Array<Offset> starts(asked_.size() + 1, 0);
    for (std::size_t i = 0; i < asked_.size(); ++i)
      starts[i + 1] = starts[i] + std::ssize(cells_of(asked_[i]));
    Array<T> cells(starts.back());
    parallel_for(asked_.size(), kRowBlock,
                 [&](std::size_t i) { std::ranges::copy(cells_of(asked_[i]), cells.data() + starts[i]); });
    std::vector<Offset> offsets = askers_;
    for (Offset& offset : offsets) offset = starts[offset];
    return exchange(ranks_, std::move(cells), offsets);
  }

  [[nodiscard]] Array<float> answer(std::span<const float> table, Offset width) const {
    return answer<float>([&](Index row) { return table.subspan(row * width, width); });
  }

  [[nodiscard]] Ids answer(const Ids& run) const {
    const Array<char> lines = answer<char>([&](Index row) {
      return std::string_view(run.lines()).substr(run[row].data() - run.lines().data(), run[row].size() + 1);
    });
    return Ids(std::string(lines.begin(), lines.end()));
  }

 private:
  Communicator& ranks_;
  /// Rows of this rank's run, and where those of each rank start among them.
  Array<Index> asked_;
  std::vector<Offset> askers_;
};

/// Sends those of users [cuts[r], cuts[r + 1]) to rank r.
void move_seen_items(Communicator& ranks, Model& share, std::span<const Index> cuts) {
  Array<Offset>& offsets = share.seen_offsets;
  std::vector<Offset> item_cuts;
  for (const Index cut : cuts) item_cuts.push_back(offsets[cut]);
  share.seen_items = exchange(ranks, std::move(share.seen_items), item_cuts);
  Array<Offset> counts(offsets.size() - 1);
  std::adjacent_difference(offsets.begin() + 1, offsets.end(), counts.begin());
  counts = exchange_rows(ranks, std::move(counts), cuts, 1);
  offsets.assign(counts.size() + 1, 0);
  std::partial_sum(counts.begin(), counts.end(), offsets.begin() + 1);
}

}  // namespace

void move_users_like(Communicator& ranks, Model& share, const Ids& run, SeenItems seen) {
  Side& users = share.users;
  const std::vector<Index> cuts = cuts_like(ranks, users.ids, run);
  if (seen == SeenItems::kLoad) {
    move_seen_items(ranks, share, cuts);
  } else {
    share.seen_offsets = Array<Offset>();
    share.seen_items = Array<Index>();
  }
  // The senders' ids are in order, so their union is in the order in which their factors arrive.
  users.ids = union_of(send_ids(ranks, std::move(users.ids), cuts));
  users.factors = exchange_rows(ranks, std::move(users.factors), cuts, share.options.factors);
  if (share.options.bias) users.bias = exchange_rows(ranks, std::move(users.bias), cuts, 1);
}

Users take_users(Model& share) {
  return {std::exchange(share.users, {}), std::exchange(share.seen_offsets, {0}),
          std::exchange(share.seen_items, {})};
}

void fetch_users(Communicator& ranks, const Users& run, std::span<const Index> rows, Model& model) {
  take_users(model);
  const Requests requests(ranks, run.side.ids.size(), rows);
  model.users.ids = requests.answer(run.side.ids);
  model.users.factors = requests.answer(run.side.factors, model.options.factors);
  if (model.options.bias) model.users.bias = requests.answer(run.side.bias, 1);

  const auto seen_by = [&](Index row) {
    return std::span(run.seen_items.data() + run.seen_offsets[row],
                     run.seen_items.data() + run.seen_offsets[row + 1]);
  };
  model.seen_items = requests.answer<Index>(seen_by);
  const Array<Offset> counts =
      requests.answer<Offset>([&](Index row) { return std::array{std::ssize(seen_by(row))}; });
  std::partial_sum(counts.begin(), counts.end(), std::back_inserter(model.seen_offsets));
}

Ids fetch_ids(Communicator& ranks, const Ids& run, std::span<const Index> rows) {
  return Requests(ranks, run.size(), rows).answer(run);
}

}  // namespace halfstep

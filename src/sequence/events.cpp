#include "sequence/events.hpp"

#include "base/bucket.hpp"
#include "base/fail.hpp"
#include "sequence/network.hpp"

namespace halfstep {

Events::Events(const Interactions& data, bool file_order) : items(data.entries.size()) {
  if (!file_order && data.times.size() != data.entries.size())
    refuse(
        "the events have no time column; --time-column names one, and `sequence --file-order` takes the "
        "order of the rows");
  Buckets by_user(std::ssize(data.entries), data.users.size(),
                  [&](Offset i) { return data.entries[i].user; });
  offsets = by_user.offsets();
  Array<Offset> order(items.size());
  by_user.fill([&](Offset i, Offset index) { order[index] = i; });
  parallel_for(data.users.size(), kRowBlock, [&](Index user) {
    const std::span own(order.begin() + offsets[user], order.begin() + offsets[user + 1]);
    if (!file_order) std::ranges::stable_sort(own, {}, [&](Offset i) { return data.times[i]; });
    std::ranges::transform(own, items.begin() + offsets[user],
                           [&](Offset i) { return data.entries[i].item; });
  });
}

NewUsers run_network(Context& context, const Model& model, const Interactions& known, bool file_order) {
  const Network& stored = model.network.value();
  SequenceOptions options = stored.options;
  options.batch = kUsersAtOnce;
  NextItemNetwork<float> network(context, options,
                                 {model.items.ids.size(), model.options.factors - 1, stored.inputs});
  const auto restore = [&](const Array<float>& values, View<float> view) {
    upload(context, HostMatrix<float>{view.rows, view.columns, values}.view(), view);
  };
  restore(stored.filter, network.weights.filter);
  restore(stored.first, network.weights.first);
  restore(stored.second, network.weights.second);

  const Events events(known, file_order);
  NewUsers result{{known.users, {}, {}}, {0}, {}};
  for (Offset first = 0; first < known.users.size(); first += options.batch) {
    const Offset count = std::min<Offset>(options.batch, known.users.size() - first);
    HostMatrix<Index> windows{count, options.window, Array<Index>(count * options.window)};
    for (Offset user = first; user < first + count; ++user) {
      const Offset end = events.offsets[user + 1];
      events.recall({end, end - events.offsets[user]},
                    std::span(windows.values).subspan((user - first) * options.window, options.window));
      Array<Index>& seen = result.seen_items;
      const auto own =
          seen.insert(seen.end(), events.items.begin() + events.offsets[user], events.items.begin() + end);
      std::sort(own, seen.end());
      seen.erase(std::unique(own, seen.end()), seen.end());
      result.seen_offsets.push_back(std::ssize(seen));
    }
    const Array<float> h = download(context, network.forward(Matrix<Index>(context, windows))).values;
    result.users.factors.insert(result.users.factors.end(), h.begin(), h.end());
  }
  return result;
}

}  // namespace halfstep

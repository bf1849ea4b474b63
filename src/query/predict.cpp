#include "base/parallel.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

Array<float> predict(const Model& model, const Interactions& pairs) {
  const std::vector<Index> users = pairs.users.rows_in(model.users.ids);
  const std::vector<Index> items = pairs.items.rows_in(model.items.ids);
  Array<float> scores(pairs.entries.size());
  parallel_for(scores.size(), kEntryBlock, [&](std::size_t i) {
    const Entry& pair = pairs.entries[i];
    const Index user =
        users.at(pair.user) >= 0 ? users[pair.user] : model.users.ids.row_of(pairs.users[pair.user], "user");
    const Index item =
        items.at(pair.item) >= 0 ? items[pair.item] : model.items.ids.row_of(pairs.items[pair.item], "item");
    scores[i] = static_cast<float>(model.score(user, item));
  });
  return scores;
}

}  // namespace halfstep

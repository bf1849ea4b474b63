// The lists of query.hpp, each from a model that is opened for the one call.

#include "query/answerer.hpp"

namespace halfstep {
namespace {

Question question_of(const Served& served, const ListOptions& options) {
  return {.top = options.top, .filter = filter_by_rows(served, options), .keep_seen = options.keep_seen};
}

Lists recommend_for(Context& context, const Model& model, const NewUsers* fresh, std::span<const Index> users,
                    const ListOptions& options) {
  const auto served = std::make_shared<Served>(open_model(model), context);
  return answer_users(served, fresh, users, question_of(*served, options)).lists();
}

}  // namespace

std::span<const ScoredItem> Lists::operator[](Offset list) const {
  const auto all = std::span(slots).subspan(list * width, width);
  return {all.begin(), std::ranges::find(all, -1, &ScoredItem::item)};
}

Lists recommend(Context& context, const Model& model, std::span<const Index> users,
                const ListOptions& options) {
  return recommend_for(context, model, nullptr, users, options);
}

Lists recommend(Context& context, const Model& model, const NewUsers& fresh, std::span<const Index> users,
                const ListOptions& options) {
  return recommend_for(context, model, &fresh, users, options);
}

std::vector<std::string> list_warnings(const Model& model, std::span<const Index> users) {
  check_rows(users, model.users.ids.size(), "user");
  const OpenModel opened = open_model(model);
  return warnings_of_blank_users(
      std::ranges::count_if(users, [&](Index user) { return opened.is_blank(user); }));
}

Lists similar_items(Context& context, const Model& model, std::span<const Index> items,
                    const ListOptions& options) {
  const auto served = std::make_shared<Served>(open_model(model), context);
  return answer_similar(served, Axis::kItems, {served->model.items.ids, items, "item"},
                        question_of(*served, options))
      .lists();
}

}  // namespace halfstep

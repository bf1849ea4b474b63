// The Recommender. Whatever reads a model runs released(): it may wait for a thread that needs the GIL.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>

#include "keywords.hpp"

namespace halfstep::python {
namespace {

Question question_of(const std::optional<Names>& ids, nb::handle top, nb::handle unknown,
                     const ItemFilter* filter, nb::handle keep_seen) {
  return {ids ? std::optional(bytes_of(*ids)) : std::nullopt, argument_of<int>("top", top),
          argument_of<IfUnknown>("unknown", unknown), filter != nullptr ? *filter : ItemFilter(),
          argument_of<bool>("keep-seen", keep_seen)};
}

/// For each listed row: the number of its list, its rank, itself, and its score.
nb::tuple columns_of(const Answer& answer) {
  std::ranges::for_each(answer.warnings(), warn);
  // A GPU's work cannot be interrupted, so it gets only so much at a time.
  constexpr Offset kBatch = 1 << 16;
  Array<Offset> numbers;
  Array<Offset> ranks;
  Array<Index> rows;
  Array<float> scores;
  Offset empty = 0;
  released([&] {
    for (Offset first = 0; first < answer.size(); first += kBatch) {
      const Lists lists = answer.lists(first, std::min(first + kBatch, answer.size()));
      for (Offset list = 0; list < lists.size(); ++list) {
        Offset rank = 0;
        for (const ScoredItem& scored : lists[list]) {
          numbers.push_back(first + list);
          ranks.push_back(++rank);
          rows.push_back(scored.item);
          scores.push_back(scored.score);
        }
        empty += rank == 0 ? 1 : 0;
      }
    }
  });
  std::ranges::for_each(answer.later_warnings(empty), warn);
  const std::size_t count = rows.size();
  return nb::make_tuple(to_numpy(std::move(numbers), {count}), to_numpy(std::move(ranks), {count}),
                        to_numpy(std::move(rows), {count}), to_numpy(std::move(scores), {count}));
}

nb::object subjects_of(const Answer& answer, bool as_text) {
  std::string lines;
  released([&] {
    for (Offset list = 0; list < answer.size(); ++list) {
      // One that the model lacks may hold anything.
      if (const char* fault = id_fault(answer.subject(list)))
        throw InputError(fmt::format("an id {}", fault));
      lines.append(answer.subject(list)) += '\n';
    }
  });
  return ids_array(lines, as_text);
}

nb::object popular_of(const Answer& answer) {
  Array<std::uint8_t> flags(answer.size());
  released([&] {
    for (Offset list = 0; list < answer.size(); ++list) flags[list] = answer.is_popular(list) ? 1 : 0;
  });
  return to_numpy(std::move(flags), {static_cast<std::size_t>(answer.size())});
}

ItemFilter filter_of(const Recommender& model, const std::optional<Names>& allow, const Names& block) {
  const auto allowed = allow ? std::optional(bytes_of(*allow)) : std::nullopt;
  const auto blocked = bytes_of(block);
  ItemFilter filter = released([&] { return model.filter(allowed, blocked); });
  std::ranges::for_each(filter.warnings(), warn);
  return filter;
}

Answer recommend_for(const Recommender& model, Question& question, const Interactions* history,
                     nb::handle same_users, const Interactions* block_pairs, const Interactions* candidates) {
  const UserData data{history, argument_of<bool>("same-users", same_users), block_pairs, candidates};
  return released([&] { return model.recommend(std::move(question), data); });
}

nb::object predict_pairs(const Recommender& model, const Interactions& pairs, nb::handle unknown,
                         nb::handle clip) {
  const PredictionOptions options{argument_of<IfUnknownPair>("unknown", unknown),
                                  argument_of<bool>("clip", clip)};
  Predictions result = released([&] { return model.predict(pairs, options); });
  std::ranges::for_each(result.warnings, warn);
  return to_numpy(std::move(result.scores), {pairs.entries.size()});
}

/// Returns each part's `because` and contribution.
nb::list explain_pair(const Recommender& model, const nb::str& user, const nb::str& item,
                      const Interactions& data, nb::handle top) {
  const std::vector<std::string> ids = bytes_of({user, item});
  const Explanation explanation = released([&] { return model.explain(ids[0], ids[1], data); });
  std::ranges::for_each(explanation.warnings, warn);
  nb::list parts;
  const int most = top.is_none() ? std::numeric_limits<int>::max() : argument_of<int>("top", top);
  for (const auto& [because, contribution] : explanation.parts(most))
    parts.append(nb::make_tuple(to_text(because), contribution));
  return parts;
}

}  // namespace

void bind_questions(nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  const auto asking = [](Answer (Recommender::*ask)(Question) const) {
    return [ask](const Recommender& model, Question& question) {
      return released([&] { return (model.*ask)(std::move(question)); });
    };
  };
  const nb::class_<ItemFilter> filter(module, "Filter",
                                      "Which items may be listed. A model's filter() makes one.");
  nb::class_<Question>(module, "Question")
      .def_static("of", question_of, or_none, or_none, or_none, or_none, or_none);
  nb::class_<Answer>(module, "Answer")
      .def("columns", columns_of)
      .def("subjects", subjects_of)
      .def("popular", popular_of);
  nb::class_<Recommender>(module, "Recommender")
      .def_static("of", [](const std::shared_ptr<const Model>& model,
                           const Contexts& contexts) { return Recommender(model, contexts.for_questions); })
      .def_static("open",
                  [](const std::filesystem::path& folder, const Contexts& contexts) {
                    return released([&] { return Recommender(folder, contexts.for_questions); });
                  })
      .def_prop_ro("facts", &Recommender::facts)
      .def_prop_ro("users", &Recommender::users)
      .def("user_ids",
           [](const Recommender& model) { return ids_array(released([&] { return model.user_lines(); })); })
      .def("item_ids", [](const Recommender& model) { return ids_array(model.facts().items.ids.lines()); })
      .def("filter", filter_of, or_none, given)
      .def("recommend", recommend_for, given, or_none, or_none, or_none, or_none)
      .def("similar_items", asking(&Recommender::similar_items))
      .def("similar_users", asking(&Recommender::similar_users))
      .def("audience", asking(&Recommender::audience))
      .def("predict", predict_pairs, given, or_none, or_none)
      .def("explain", explain_pair, given, given, given, or_none);
}

}  // namespace halfstep::python

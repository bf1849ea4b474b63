// All that is done with a model.

#include <nanobind/stl/filesystem.h>

#include <numeric>

#include "keywords.hpp"

namespace halfstep::python {
namespace {

using Names = std::optional<std::vector<nb::str>>;

/// All rows if there are no names.
std::vector<Index> rows_of(const Names& names, const Ids& ids, const char* what) {
  std::vector<Index> rows(names ? names->size() : ids.size());
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = names ? ids.row_of(to_bytes((*names)[i]), what) : i;
  return rows;
}

/// Returns the subjects' rows, and their lists' items and scores.
template <class ListsOf>
nb::tuple list_all(SharedContext& shared, const std::vector<Index>& rows, const ListOptions& options,
                   const ListsOf& lists_of) {
  constexpr std::size_t kBetweenSignals = 1 << 16;
  Array<Index> items;
  Array<float> scores;
  shared.run([&](Context& context) {
    for (std::size_t first = 0; first < rows.size(); first += kBetweenSignals) {
      check_signals();
      const Lists lists = lists_of(
          context, std::span(rows).subspan(first, std::min(kBetweenSignals, rows.size() - first)), options);
      std::ranges::transform(lists.slots, std::back_inserter(items), &ScoredItem::item);
      std::ranges::transform(lists.slots, std::back_inserter(scores), &ScoredItem::score);
    }
  });
  const std::size_t width = items.size() / std::max<std::size_t>(rows.size(), 1);
  return nb::make_tuple(to_numpy(Array<Index>(rows.begin(), rows.end()), {rows.size()}),
                        to_numpy(std::move(items), {rows.size(), width}),
                        to_numpy(std::move(scores), {rows.size(), width}));
}

/// Items that the model lacks could not be listed anyway.
ListOptions list_options(const Model& model, int top, const Names& allow, const std::vector<nb::str>& block) {
  const auto known = [&](const std::vector<nb::str>& names) {
    std::vector<Index> rows;
    for (const nb::str& name : names) {
      if (const std::optional<Index> row = model.items.ids.find(to_bytes(name))) rows.push_back(*row);
    }
    return rows;
  };
  return {top, allow ? std::optional(known(*allow)) : std::nullopt, known(block)};
}

nb::tuple recommend_for(const Model& model, SharedContext& shared, const Names& users, const NewUsers* fresh,
                        const ListOptions& options) {
  const std::vector<Index> all = rows_of(users, (fresh != nullptr ? fresh->users : model.users).ids, "user");
  if (fresh == nullptr) std::ranges::for_each(list_warnings(model, all), warn);
  return list_all(shared, all, options, [&](Context& context, auto rows, const auto& wanted) {
    return fresh != nullptr ? recommend(context, model, *fresh, rows, wanted)
                            : recommend(context, model, rows, wanted);
  });
}

std::vector<std::string> bytes_of(const std::vector<nb::str>& names) {
  std::vector<std::string> ids(names.size());
  std::ranges::transform(names, ids.begin(), to_bytes);
  return ids;
}

/// Returns the JSON, and the users of UserMetrics with its other columns.
nb::tuple evaluate_model(const Model& model, SharedContext& shared, const Interactions& test,
                         const std::vector<int>& all_k, bool keep_seen, const Names& allow,
                         const std::vector<nb::str>& block, const std::string& unknown, const Model* against,
                         bool per_user) {
  const std::optional<UnknownUsers> policy = named<UnknownUsers>(unknown);
  if (!policy) throw InputError(fmt::format("--unknown needs one of skip, popular, not '{}'", unknown));
  EvaluationOptions options{all_k, keep_seen, {}, bytes_of(block), *policy, against, per_user};
  if (allow) options.allow = bytes_of(*allow);
  Evaluation result = shared.run([&](Context& context) { return evaluate(context, model, test, options); });
  std::ranges::for_each(result.warnings(), warn);

  UserMetrics& table = result.per_user;
  const std::size_t users = table.users.size();
  nb::dict columns;
  columns["entries"] = to_numpy(std::move(table.entries), {users});
  columns["test_items"] = to_numpy(std::move(table.test_items), {users});
  for (auto& [name, values] : table.metrics) columns[name.c_str()] = to_numpy(std::move(values), {users});
  return nb::make_tuple(format_evaluation(result, all_k[0]), Side{std::move(table.users)}, columns);
}

void bind_side(nb::module_& module) {
  using ReadOnly = nb::ndarray<nb::numpy, const float, nb::ndim<1>>;
  const auto view_of = [](Array<float> Side::* array) {
    return [array](const Side& side) { return ReadOnly((side.*array).data(), {(side.*array).size()}); };
  };
  nb::class_<Side>(module, "Side")
      .def_prop_ro("id_lines", [](const Side& side) { return to_text(side.ids.lines()); })
      .def_prop_ro("factors", view_of(&Side::factors), nb::rv_policy::reference_internal)
      .def_prop_ro("bias", view_of(&Side::bias), nb::rv_policy::reference_internal);
  nb::class_<NewUsers>(module, "NewUsers").def_ro("users", &NewUsers::users);
}

}  // namespace

void bind_model(nb::module_& module) {
  using Released = nb::call_guard<nb::gil_scoped_release>;
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  bind_side(module);
  const nb::class_<ListOptions> opaque(module, "ListOptions");
  nb::class_<Model>(module, "Model")
      .def_static("load", load_model, Released())
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& folder, bool overwrite) {
            save_model(model, folder, overwrite ? IfExists::kReplace : IfExists::kRefuse);
          },
          Released())
      .def_ro("users", &Model::users)
      .def_ro("items", &Model::items)
      .def_ro("mean", &Model::mean)
      .def_prop_ro("keywords",
                   [](Model& model) {
                     return keywords_of(joined({table_of(model.options), table_of(model.preparation)}));
                   })
      .def_prop_ro("history", [](const Model& model) { return format_history(model.history); })
      .def("list_options", list_options, given, or_none, given)
      .def("fold_in",
           [](const Model& model, SharedContext& shared, const Interactions& history) {
             NewUsers fresh = shared.run([&](Context& context) { return fold_in(context, model, history); });
             std::ranges::for_each(fresh.warnings(), warn);
             return fresh;
           })
      .def("recommend", recommend_for, given, or_none, or_none, given)
      .def(
          "similar_items",
          [](const Model& model, SharedContext& shared, const Names& items, const ListOptions& options) {
            return list_all(shared, rows_of(items, model.items.ids, "item"), options,
                            [&](Context& context, auto rows, const auto& wanted) {
                              return similar_items(context, model, rows, wanted);
                            });
          },
          given, or_none, given)
      .def("predict",
           [](const Model& model, SharedContext& shared, const Interactions& pairs) {
             return to_numpy(shared.run([&](Context& /*context*/) { return predict(model, pairs); }),
                             {pairs.entries.size()});
           })
      .def("evaluate", evaluate_model, given, given, given, given, or_none, given, given, or_none, given);
}

}  // namespace halfstep::python

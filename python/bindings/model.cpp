// A model in memory: saving, scoring it, and making others of it.

#include <nanobind/stl/filesystem.h>

#include <charconv>

#include "keywords.hpp"

namespace halfstep::python {
namespace {

/// None unless every id is an integer as Python writes it.
nb::object integers_of(std::string_view lines) {
  Array<std::int64_t> numbers;
  for (std::size_t end = 0; !lines.empty(); lines.remove_prefix(end + 1)) {
    end = lines.find('\n');
    std::from_chars(lines.begin(), lines.begin() + end, numbers.emplace_back() = 0);
    if (const fmt::format_int text(numbers.back());
        lines.substr(0, end) != std::string_view(text.data(), text.size()))
      return nb::none();
  }
  const std::size_t count = numbers.size();
  return to_numpy(std::move(numbers), {count});
}

/// Returns the JSON, and the users of UserMetrics with its other columns.
nb::tuple evaluate_model(const Model& model, Contexts& contexts, const Interactions& test,
                         const nb::list& cutoffs, nb::handle keep_seen, const std::optional<Names>& allow,
                         const Names& block, nb::handle unknown, const Model* against, nb::handle per_user) {
  std::vector<int> all_k;
  for (const nb::handle k : cutoffs) all_k.push_back(argument_of<int>("k", k));
  EvaluationOptions options{all_k,
                            argument_of<bool>("keep-seen", keep_seen),
                            {},
                            bytes_of(block),
                            argument_of<UnknownUsers>("unknown", unknown),
                            against,
                            argument_of<bool>("per-user", per_user)};
  if (allow) options.allow = bytes_of(*allow);
  Evaluation result = contexts.run([&](Context& context) { return evaluate(context, model, test, options); });
  std::ranges::for_each(result.warnings(), warn);

  UserMetrics& table = result.per_user;
  const std::size_t users = table.users.size();
  nb::dict columns;
  columns["entries"] = to_numpy(std::move(table.entries), {users});
  columns["test_items"] = to_numpy(std::move(table.test_items), {users});
  for (auto& [name, values] : table.metrics) columns[name.c_str()] = to_numpy(std::move(values), {users});
  return nb::make_tuple(format_evaluation(result, all_k[0]), ids_array(table.users.lines()), columns);
}

Model extend_model(const Model& model, Contexts& contexts, Interactions& data) {
  Extension extension =
      contexts.run([&](Context& context) { return extend(context, model, std::move(data)); });
  std::ranges::for_each(extension.warnings, warn);
  return std::move(extension.model);
}

Model align_model(const Model& model, Contexts& contexts, const Model& older) {
  return contexts.run([&](Context& context) {
    Model turned = model;
    turned.provenance = {};
    align(context, turned, older);
    return turned;
  });
}

Model sequence_model(const Model& model, Contexts& contexts, const Interactions& events,
                     const nb::dict& keywords) {
  SequenceOptions options;
  read_keywords(keywords, table_of(options), "sequence()");
  return contexts.run([&](Context& context) {
    return train_sequence(context, model, events, options,
                          {.on_warning = warn, .should_stop = never_but_for_signals});
  });
}

void bind_side(nb::module_& module) {
  using ReadOnly = nb::ndarray<nb::numpy, const float, nb::ndim<1>>;
  const auto view_of = [](Array<float> Side::* array) {
    return [array](const Side& side) { return ReadOnly((side.*array).data(), {(side.*array).size()}); };
  };
  nb::class_<Side>(module, "Side")
      .def_prop_ro("size", [](const Side& side) { return side.ids.size(); })
      .def_prop_ro("factors", view_of(&Side::factors), nb::rv_policy::reference_internal)
      .def_prop_ro("bias", view_of(&Side::bias), nb::rv_policy::reference_internal);
}

}  // namespace

nb::object ids_array(std::string_view lines, bool as_text) {
  if (nb::object integers = as_text ? nb::none() : integers_of(lines); !integers.is_none()) return integers;
  nb::list texts;
  for (std::size_t end = 0; !lines.empty(); lines.remove_prefix(end + 1))
    texts.append(to_text(lines.substr(0, end = lines.find('\n'))));
  return nb::module_::import_("numpy").attr("array")(texts, "object");
}

void bind_model(nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  bind_side(module);
  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const std::filesystem::path& folder) { return released([&] { return load_model(folder); }); })
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& folder, nb::handle overwrite) {
            const bool replaces = argument_of<bool>("overwrite", overwrite);
            released([&] { save_model(model, folder, replaces ? IfExists::kReplace : IfExists::kRefuse); });
          },
          given, or_none)
      .def_ro("users", &Model::users)
      .def_ro("items", &Model::items)
      .def_ro("mean", &Model::mean)
      .def_prop_ro("kind", [](const Model& model) { return name_of(model.kind()); })
      .def_prop_ro("entries", [](const Model& model) { return model.data.entries; })
      .def_prop_ro("keywords",
                   [](const Model& model) {
                     TrainOptions options = model.options;
                     Preparation preparation = model.preparation;
                     return keywords_of(joined({table_of(options), table_of(preparation)}));
                   })
      .def_prop_ro("history", [](const Model& model) { return format_history(model.history); })
      .def("evaluate", evaluate_model, given, given, given, or_none, or_none, given, or_none, or_none,
           or_none)
      .def("extend", extend_model)
      .def("align", align_model)
      .def("sequence", sequence_model);
}

}  // namespace halfstep::python

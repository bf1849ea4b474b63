#include "keywords.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/variant.h>

namespace halfstep::python {
namespace {

bool is_keyword(const Option& option) {
  return !option.traits.program_only && option.group != OptionGroup::kArguments;
}

/// Nothing if the object is of another type.
template <class T>
OptionValue converted(nb::handle given) {
  T value{};
  return nb::try_cast(given, value) ? std::move(value) : OptionValue();
}

/// A text or a path stands for a list of one.
OptionValue names_of(nb::handle given) {
  std::vector<std::filesystem::path> paths(1);
  if (!nb::try_cast(given, paths[0]) && !nb::try_cast(given, paths)) return {};
  return std::vector<std::string>(paths.begin(), paths.end());
}

/// {"view": 1, "cart": 3} stands for view=1,cart=3.
std::string pairs_of(nb::handle given) {
  std::string text;
  for (const auto [key, value] : nb::cast<nb::dict>(given))
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", to_bytes(nb::str(key)), to_bytes(nb::str(value)));
  return text;
}

/// Of a timedelta.
std::string span_of(nb::handle given) {
  return fmt::format("{}s", nb::cast<double>(given.attr("total_seconds")()));
}

/// Nothing for a collection or any other object whose text would mean nothing.
OptionValue text_of(nb::handle given) {
  if (std::filesystem::path path; nb::try_cast(given, path)) return path.string();
  if (nb::isinstance<nb::dict>(given)) return pairs_of(given);
  if (nb::hasattr(given, "total_seconds")) return span_of(given);
  const bool is_scalar = nb::hasattr(given, "isoformat") || nb::hasattr(given, "__float__");
  return is_scalar ? to_bytes(nb::str(given)) : OptionValue();
}

[[noreturn]] void refuse_type(const Option& option, nb::handle given) {
  constexpr std::array kWanted{"True or False", "a whole number", "a whole number", "a number",
                               "a size",        "text",           "text",           "a list of texts"};
  throw WrongType(fmt::format("{} needs {}, not the {} {:.60}", option.flag(),
                              kWanted.at(static_cast<std::size_t>(option.field.kind)),
                              nb::inst_name(given).c_str(), to_bytes(nb::repr(given))));
}

/// None stands for what is not given.
nb::object value_of(const Option& option) {
  return option.text().empty() ? nb::none() : nb::cast(option.field.get());
}

/// Each keyword's name, kind, choices, default and help, from which .ci/generate.py writes _keywords.py.
nb::list describe(const OptionTable& defaults) {
  constexpr std::array kKindNames{"switch", "integer", "integer", "number", "size", "text", "choice", "list"};
  nb::list lines;
  for (const Option& option : defaults) {
    if (!is_keyword(option)) continue;
    lines.append(nb::make_tuple(option.keyword(), kKindNames.at(static_cast<std::size_t>(option.field.kind)),
                                option.field.words, value_of(option), option.help));
  }
  return lines;
}

template <class Options>
nb::list describe() {
  Options defaults;
  return describe(table_of(defaults));
}

}  // namespace

void set_option(const Option& option, nb::handle given) {
  const OptionKind kind = option.field.kind;
  if (given.is_none() && (option.field.optional || kind == OptionKind::kText || kind == OptionKind::kList))
    return;
  OptionValue value;
  switch (kind) {
    case OptionKind::kSwitch:
      value = converted<bool>(nb::hasattr(given, "dtype") ? given.attr("tolist")() : nb::borrow(given));
      break;
    case OptionKind::kInteger: value = converted<int>(given); break;
    case OptionKind::kUnsigned: value = converted<std::uint64_t>(given); break;
    case OptionKind::kNumber: value = converted<double>(given); break;
    case OptionKind::kList: value = names_of(given); break;
    case OptionKind::kText: value = text_of(given); break;
    default: {
      if (kind == OptionKind::kChoice && !nb::isinstance<nb::str>(given)) refuse_type(option, given);
      const std::string text = to_bytes(nb::str(given));
      return option.parse({&text, 1});
    }
  }
  if (!std::holds_alternative<std::monostate>(value)) return option.field.set(value);
  const bool is_count = kind == OptionKind::kInteger || kind == OptionKind::kUnsigned;
  if (is_count && nb::isinstance<nb::int_>(given)) option.reject(to_bytes(nb::str(given)));
  refuse_type(option, given);
}

void read_attributes(nb::handle object, const OptionTable& table) {
  for (const Option& option : table) {
    if (is_keyword(option)) set_option(option, object.attr(option.keyword().c_str()));
  }
}

void read_keywords(const nb::dict& given, const OptionTable& table, const std::string& owner) {
  for (const auto [key, value] : given) {
    const std::string keyword = to_bytes(nb::str(key));
    const auto option = std::ranges::find(table, keyword, &Option::keyword);
    if (option == table.end() || !is_keyword(*option))
      throw nb::type_error(fmt::format("{} got an unexpected keyword argument '{}'", owner, keyword).c_str());
    set_option(*option, value);
  }
}

nb::dict keywords_of(const OptionTable& table) {
  nb::dict keywords;
  for (const Option& option : table) {
    if (is_keyword(option)) keywords[option.keyword().c_str()] = value_of(option);
  }
  return keywords;
}

void bind_keywords(nb::module_& module) {
  module.def("tables", [] {
    nb::dict tables;
    tables["train"] = describe<TrainOptions>();
    tables["nmf"] = describe<NmfOptions>();
    tables["split"] = describe<SplitOptions>();
    tables["read"] = describe<ReadOptions>();
    tables["context"] = describe<ContextOptions>();
    TrainingJob training;
    TuningJob tuning;
    tables["fit"] = describe(call_keywords(training));
    tables["tune"] = describe(call_keywords(tuning, table_of(tuning.search)));
    return tables;
  });
}

}  // namespace halfstep::python

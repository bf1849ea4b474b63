#pragma once

// Python's keywords are the lines of the library's tables of options.

#include "bindings.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep::python {

/// Sets each option that Python has from the object's attribute of its name.
void read_attributes(nb::handle object, const OptionTable& table);
/// Sets those that are given. Throws TypeError, which names `owner`, for a keyword that the table lacks.
void read_keywords(const nb::dict& given, const OptionTable& table, const std::string& owner);
nb::dict keywords_of(const OptionTable& table);

/// What fit() or tune() takes by name, beside the model's own keywords: `wanted`, and all about the output.
template <class Job>
OptionTable call_keywords(Job& job, OptionTable wanted = {}) {
  wanted = joined({wanted, table_of(job.destination), table_of(job.gate), {{"log", job.log}}});
  OptionTable table = table_of(job);
  std::erase_if(table, [&](const Option& option) {
    return std::ranges::count(wanted, option.name, &Option::name) == 0;
  });
  return table;
}

/// Throws WrongType or InputError, which name the option, for what it cannot take.
void set_option(const Option& option, nb::handle given);

/// An argument of any type that an option may have.
template <class T>
T argument_of(const char* name, nb::handle given) {
  T value{};
  set_option({name, value}, given);
  return value;
}

template <class Options>
Options options_from(nb::handle object) {
  Options options;
  read_attributes(object, table_of(options));
  return options;
}

}  // namespace halfstep::python

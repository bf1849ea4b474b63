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

template <class Options>
Options options_from(nb::handle object) {
  Options options;
  read_attributes(object, table_of(options));
  return options;
}

}  // namespace halfstep::python

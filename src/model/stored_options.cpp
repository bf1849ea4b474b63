#include "model/stored_options.hpp"

namespace halfstep::json {
namespace {

std::string key_of(const Option& option) {
  return option.keyword().substr(option.field.inverted ? std::string_view("no_").size() : 0);
}

/// From the flag's value to the member's, or back.
Json flipped(const Option& option, const Json& value) {
  return option.field.inverted && !value.is_null() ? Json(!value.get<bool>()) : value;
}

struct AsJson {
  Json operator()(std::monostate /*none*/) const { return nullptr; }
  Json operator()(const auto& value) const { return value; }
};

}  // namespace

Json json_of(const OptionValue& value) { return std::visit(AsJson(), value); }

Json write_options(const OptionTable& table) {
  Json object;
  for (const Option& option : table) object[key_of(option)] = flipped(option, json_of(option.field.get()));
  return object;
}

void read_options(const Json& object, const OptionTable& table) {
  for (const Option& option : table) {
    const Json value = flipped(option, object.value(key_of(option), Json()));
    if (value.is_null()) continue;
    // JSON writes numbers and switches as flags do, and with all their digits.
    option.parse(value.is_array() ? value.get<std::vector<std::string>>()
                                  : std::vector{value.is_string() ? value.get<std::string>() : value.dump()});
  }
}

}  // namespace halfstep::json

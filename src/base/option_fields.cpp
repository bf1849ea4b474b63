#include "base/option_fields.hpp"

namespace halfstep {
namespace {

template <class Value, class Member>
OptionField plain(OptionKind kind, Member& member) {
  OptionField field;
  field.kind = kind;
  field.get = [&member] { return OptionValue(std::in_place_type<Value>, member); };
  field.set = [&member](const OptionValue& value) { member = std::get<Value>(value); };
  return field;
}

}  // namespace

using enum OptionKind;

OptionField::OptionField(bool& member) : OptionField(plain<bool>(kSwitch, member)) {}
OptionField::OptionField(int& member) : OptionField(plain<int>(kInteger, member)) {}
OptionField::OptionField(std::uint64_t& member) : OptionField(plain<std::uint64_t>(kUnsigned, member)) {}
OptionField::OptionField(double& member) : OptionField(plain<double>(kNumber, member)) {}
OptionField::OptionField(std::string& member) : OptionField(plain<std::string>(kText, member)) {}
OptionField::OptionField(std::filesystem::path& member) : OptionField(plain<std::string>(kText, member)) {}
OptionField::OptionField(std::vector<std::string>& member)
    : OptionField(plain<std::vector<std::string>>(kList, member)) {}

OptionField inverse_of(const OptionField& on) {
  OptionField off = on;
  off.inverted = true;
  off.get = [get = on.get] {
    OptionValue value = get();
    if (bool* given = std::get_if<bool>(&value)) *given = !*given;
    return value;
  };
  off.set = [set = on.set](const OptionValue& value) { set(!std::get<bool>(value)); };
  return off;
}

OptionField switch_for(IfExists& if_exists) {
  OptionField field;
  field.kind = kSwitch;
  field.get = [&if_exists] { return if_exists == IfExists::kReplace; };
  field.set = [&if_exists](const OptionValue& value) {
    if_exists = std::get<bool>(value) ? IfExists::kReplace : IfExists::kRefuse;
  };
  return field;
}

OptionField size_limit(std::size_t& bytes) {
  OptionField field = plain<std::uint64_t>(kSize, bytes);
  field.optional = true;
  field.get = [&bytes] {
    return bytes == std::numeric_limits<std::size_t>::max() ? OptionValue() : std::uint64_t{bytes};
  };
  return field;
}

}  // namespace halfstep

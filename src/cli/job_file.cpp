#include "cli/job_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/StringTools.hpp>
#include <algorithm>
#include <fstream>
#include <map>

#include "cli/spelling.hpp"
#include "halfstep/error.hpp"

namespace halfstep::cli {
namespace {

/// A key may have underscores for dashes, and a flag's two dashes before it.
std::string option_name(std::string key) {
  std::ranges::replace(key, '_', '-');
  return key.substr(key.starts_with("--") ? 2 : 0);
}

std::vector<std::string> texts_for(const Option& option, const Setting& setting) {
  const OptionKind kind = option.field.kind;
  // A list that has a range is of numbers.
  const bool wants_text = kind == OptionKind::kText || kind == OptionKind::kChoice ||
                          (kind == OptionKind::kList && option.range_text().empty());
  std::vector<std::string> texts;
  for (const auto& [text, plain] : setting.values) {
    if (option.group == OptionGroup::kArguments && kind == OptionKind::kList && text.starts_with('[') &&
        text.ends_with(']')) {
      // On the command line too, the argument [a,b] is a list.
      std::ranges::copy(CLI::detail::split(text.substr(1, text.size() - 2), ','), std::back_inserter(texts));
    } else {
      texts.push_back(wants_text ? text : plain);
    }
  }
  return texts;
}

}  // namespace

JobFile::JobFile(std::string path, const Commands& commands) : path_(std::move(path)) {
  std::ifstream file(path_, std::ios::binary);
  if (!file || std::filesystem::is_directory(path_)) {
    throw InputError(fmt::format("cannot read the job file {}: {}", path_,
                                 std::generic_category().message(file ? EISDIR : errno)));
  }
  settings_ = parse_toml(std::string(std::istreambuf_iterator<char>(file), {}), path_);
  for (Setting& setting : settings_) {
    // As in INI files, [default] is the top level.
    if (setting.key.size() > 1 && CLI::detail::to_lower(setting.key[0]) == "default")
      setting.key.erase(setting.key.begin());
    check_key(setting, commands);
  }
}

void JobFile::check_key(const Setting& setting, const Commands& commands) const {
  const std::vector<std::string>& key = setting.key;
  const auto command = std::ranges::find(commands, key[0], &Command::name);
  std::vector<std::string> known;
  std::optional<std::string> advice;
  if (key.size() == 2 && command != commands.end()) {
    for (const Option& option : command->options) known.push_back(option.name);
    if (std::ranges::count(known, option_name(key[1])) > 0) return;
    advice = suggestion(key[1], known).value_or(fmt::format(" (see halfstep {} --help-all)", key[0]));
  } else if (key.size() == 2) {
    for (const Command& other : commands) known.push_back('[' + other.name + ']');
    advice = suggestion('[' + key[0] + ']', known);
  }
  refuse(setting, fmt::format("the key {} is unknown{}", fmt::join(key, "."),
                              advice.value_or("; keys go under their command, as in [train]")));
}

bool JobFile::set(const std::string& command, const Option& option) const {
  const auto setting = std::ranges::find_if(settings_, [&](const Setting& one) {
    return one.key[0] == command && option_name(one.key[1]) == option.name;
  });
  if (setting == settings_.end()) return false;
  if (setting->nested) refuse(*setting, option.name + " cannot hold a table, or an array within an array");
  try {
    option.parse(texts_for(option, *setting));
    check_ranges({option});
  } catch (const InputError& error) {
    refuse(*setting, error.what());
  }
  return !setting->values.empty();
}

std::vector<std::string> JobFile::warnings(const std::string& command) const {
  std::vector<std::string> texts;
  std::map<std::string, const Setting*> first_of;
  for (const Setting& setting : settings_) {
    if (setting.key[0] != command) continue;
    if (const auto [first, is_new] = first_of.emplace(option_name(setting.key[1]), &setting); !is_new) {
      texts.push_back(fmt::format("{}, line {}: {} is ignored, since line {} sets the same option", path_,
                                  setting.line, setting.key[1], first->second->line));
    }
  }
  // These two take nearly the same keys. Any other table may be a stage's, or for a later command.
  const std::string twin = command == "tune" ? "train" : command == "train" ? "tune" : "";
  if (first_of.empty() &&
      std::ranges::any_of(settings_, [&](const Setting& one) { return one.key[0] == twin; }))
    texts.push_back(
        fmt::format("{} has [{}], which is ignored: {} reads [{}]", path_, twin, command, command));
  return texts;
}

void JobFile::refuse(const Setting& setting, std::string_view reason) const {
  throw InputError(fmt::format("{}, line {}: {}", path_, setting.line, reason));
}

}  // namespace halfstep::cli

// CLI11 only sorts the arguments into texts for each option. The tables say what the texts mean.

#include "cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <map>

#include "cli/help.hpp"
#include "cli/spelling.hpp"
#include "halfstep/error.hpp"

namespace halfstep::cli {
namespace {

using Texts = std::vector<std::string>;
/// By the option's name.
using Given = std::map<std::string, Texts>;

void declare(CLI::App& app, const Option& option, Given& given) {
  const auto keep = [&](const Texts& texts) { given[option.name] = texts; };
  if (option.field.kind == OptionKind::kList) {
    app.add_option_function<Texts>(option.flag(), keep)
        ->allow_extra_args(option.group == OptionGroup::kArguments);
  } else if (option.field.kind == OptionKind::kSwitch) {
    app.add_flag(option.flag())->each([keep](const std::string& text) { keep({text}); });
  } else {
    app.add_option_function<std::string>(option.flag(), [keep](const std::string& text) { keep({text}); });
  }
}

/// `command` is null if none was recognised.
std::string complaint_about(const std::string& argument, const Commands& commands, const Command* command) {
  Texts known;
  if (!argument.starts_with('-')) {
    if (command != nullptr) return fmt::format("the argument {} is one too many (see --help)", argument);
    for (const Command& other : commands) known.push_back(other.name);
    return fmt::format("there is no command {}{}", argument,
                       suggestion(argument, known).value_or(" (see --help)"));
  }
  known = {"--config", "--help", "--help-all", "--version"};
  for (const Option& option : command != nullptr ? std::span(command->options) : std::span<const Option>()) {
    if (option.group != OptionGroup::kArguments) known.push_back(option.flag());
  }
  const std::string flag = argument.substr(0, argument.find('='));
  if (command != nullptr && std::ranges::count(known, flag) > 0)
    return fmt::format("{} must come after the command {}", flag, command->name);
  return fmt::format("{} has no option {}{}", command != nullptr ? command->name : "halfstep", flag,
                     suggestion(flag, known).value_or(" (see --help-all)"));
}

/// Flags are set last, so that --header also wins over a file's no-header.
void set_options(const Command& command, const Given& given, const JobFile& job_file) {
  for (const Option& option : command.options) {
    if (given.contains(option.name)) continue;
    const bool in_file = job_file.set(command.name, option);
    if (option.traits.required && !in_file) throw InputError(option.flag() + " is required (see --help)");
  }
  for (const Option& option : command.options) {
    if (given.contains(option.name)) option.parse(given.at(option.name));
  }
}

}  // namespace

Parsed parse(const Commands& commands, std::span<const char* const> arguments) {
  if (arguments.size() > 1 && std::string_view(arguments[1]) == "help")
    return parse(commands,
                 std::array{arguments[0], arguments.size() > 2 ? arguments[2] : "--help", "--help"});
  CLI::App app("", "halfstep");
  app.set_help_all_flag("--help-all");
  app.set_version_flag("--version", "halfstep " HALFSTEP_VERSION);
  const CLI::Option* markdown = app.add_flag("--help-markdown");
  std::string job_path;
  app.add_option("--config", job_path);
  app.require_subcommand(0, 1)->fallthrough();
  Given given;
  for (const Command& command : commands) {
    CLI::App* own = app.add_subcommand(command.name);
    for (const Option& option : command.options) declare(*own, option, given);
  }
  const auto chosen = [&]() -> const Command* {
    const auto found =
        std::ranges::find_if(commands, [&](const Command& one) { return app.got_subcommand(one.name); });
    return found == commands.end() ? nullptr : &*found;
  };
  const auto help = [&](Detail detail) {
    return chosen() != nullptr ? help_of(*chosen(), detail) : help_of(commands);
  };

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {.text = help(Detail::kUsual)};
  } catch (const CLI::CallForAllHelp&) {
    return {.text = help(Detail::kAll)};
  } catch (const CLI::CallForVersion& version) {
    return {.text = fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    Texts extra = app.remaining(true);
    std::erase(extra, "--");
    throw InputError(extra.empty() ? fmt::format("{} (see --help)", error.what())
                                   : complaint_about(extra[0], commands, chosen()));
  }
  if (markdown->count() > 0) return {.text = reference_of(commands)};
  if (chosen() == nullptr) throw InputError("no command was given\n" + help_of(commands));

  Parsed parsed{.command = chosen(), .job_file = job_path.empty() ? JobFile() : JobFile(job_path, commands)};
  set_options(*parsed.command, given, parsed.job_file);
  return parsed;
}

}  // namespace halfstep::cli

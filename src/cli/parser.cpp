#include <CLI/CLI.hpp>
#include <charconv>
#include <span>

#include "base/fail.hpp"
#include "cli/command.hpp"
#include "cli/hidden_strings.hpp"

namespace halfstep::cli {
namespace {

/// CLI11's own conversion reads "010" as octal, and lets a negative number wrap around.
template <class Number>
Number to_number(const std::string& name, const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    refuse("{} needs {}, not '{}'", name,
           std::is_integral_v<Number> ? "a whole number in its range" : "a number", text);
  }
  return number;
}

struct Declare {
  CLI::App& app;
  const Option& option;

  template <class Number, class Target>
  CLI::Option* number(Target* target) const {
    const auto set = [target, name = option.name](const std::string& text) {
      *target = to_number<Number>(name, text);
    };
    return app.add_option_function<std::string>(option.name, set, option.help)
        ->type_name(std::is_integral_v<Number> ? "N" : "X");
  }

  template <class Number>
  CLI::Option* operator()(Number* target) const {
    return number<Number>(target)->default_str(fmt::format("{}", *target));
  }
  CLI::Option* operator()(std::optional<double>* target) const { return number<double>(target); }
  CLI::Option* operator()(std::string* target) const {
    return app.add_option(option.name, *target, option.help);
  }
  CLI::Option* operator()(std::vector<std::string>* target) const {
    return app.add_option(option.name, *target, option.help)->allow_extra_args(!option.name.starts_with('-'));
  }
  CLI::Option* operator()(const Choice& target) const {
    const auto set = [&target](const std::string& word) {
      target.set(std::ranges::find(target.words, word) - target.words.begin());
    };
    return app.add_option_function<std::string>(option.name, set, option.help)
        ->check(CLI::IsMember(target.words))
        ->type_name("")
        ->default_str(target.initial);
  }
  CLI::Option* operator()(const Switch& target) const {
    return app.add_flag_function(
        option.name, [&target](std::int64_t count) { target.set(count > 0); }, option.help);
  }
};

/// Reads the table of the command that runs, and takes underscores for dashes. Other tables are only checked.
class JobFile final : public CLI::ConfigTOML {
 public:
  explicit JobFile(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> kept;
    HiddenStrings strings;
    std::istringstream masked(strings.hide(std::string(std::istreambuf_iterator<char>(input), {})));
    for (CLI::ConfigItem& item : CLI::ConfigTOML::from_config(masked)) {
      strings.restore(item.name);
      for (std::string& word : item.inputs) strings.restore(word);
      if (item.name == "++" || item.name == "--") continue;  // the marks around a table
      const std::string key = item.fullname();
      std::ranges::replace(item.name, '_', '-');
      const auto owners = app_.get_subcommands([&](const CLI::App* command) {
        return item.parents == std::vector{command->get_name()} &&
               (command->get_option_no_throw("--" + item.name) != nullptr ||
                command->get_option_no_throw(item.name) != nullptr);
      });
      if (owners.empty())
        refuse("the job file has the unknown key {}; keys go under their command, as in [train]", key);
      if (owners[0]->parsed()) kept.push_back(std::move(item));
    }
    return kept;
  }

 private:
  const CLI::App& app_;
};

enum class Requiring : std::uint8_t { kNothing, kAsDeclared };

Parsed parse_with(const Commands& commands, std::span<const char* const> arguments, Requiring requiring) {
  CLI::App app("halfstep trains matrix-factorization recommenders on one GPU or many.", "halfstep");
  app.set_version_flag("--version", "halfstep " HALFSTEP_VERSION);
  app.set_config("--config", "", "A TOML job file with a table for each command. Flags win over it");
  app.config_formatter(std::make_shared<JobFile>(app));
  app.require_subcommand(0, 1)->fallthrough();
  for (const std::unique_ptr<Command>& command : commands) {
    CLI::App* own = app.add_subcommand(command->name, command->summary);
    own->footer(fmt::format("Every option is also a key under [{}] in the TOML file given by --config.",
                            command->name));
    for (const Option& option : command->options)
      std::visit(Declare{*own, option}, option.target)
          ->required(option.required && requiring == Requiring::kAsDeclared);
  }
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {nullptr, app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {nullptr, fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    refuse("{} (see --help)", error.what());
  }
  for (const std::unique_ptr<Command>& command : commands) {
    if (app.got_subcommand(command->name))
      return {command.get(), {}, app.get_config_ptr()->as<std::string>()};
  }
  refuse("no command was given\n{}", app.help());
}

}  // namespace

Parsed parse(const Commands& commands, int argc, const char* const* argv) {
  return parse_with(commands, std::span(argv, argc), Requiring::kAsDeclared);
}

Command& parse_table(const Commands& commands, const std::string& name, const std::string& job_file) {
  const std::array arguments{"halfstep", name.c_str(), "--config", job_file.c_str()};
  return *parse_with(commands, std::span(arguments).first(job_file.empty() ? 2 : 4), Requiring::kNothing)
              .command;
}

}  // namespace halfstep::cli

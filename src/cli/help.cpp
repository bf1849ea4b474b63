#include "cli/help.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace halfstep::cli {
namespace {

std::map<OptionGroup, OptionTable> groups_of(const Command& command) {
  std::map<OptionGroup, OptionTable> groups;
  for (const Option& option : command.options) groups[option.group].push_back(option);
  return groups;
}

std::string placeholder_of(const OptionField& field) {
  switch (field.kind) {
    case OptionKind::kSwitch: return "";
    case OptionKind::kInteger:
    case OptionKind::kUnsigned: return " N";
    case OptionKind::kNumber: return " X";
    case OptionKind::kSize: return " SIZE";
    case OptionKind::kChoice: return fmt::format(" {}", fmt::join(field.words, "|"));
    default: return " TEXT";
  }
}

/// "--factors N", or "data..." for an argument.
std::string usage_of(const Option& option) {
  if (option.group != OptionGroup::kArguments) return option.flag() + placeholder_of(option.field);
  return option.name + (option.field.kind == OptionKind::kList ? "..." : "");
}

std::string usage_of(const Command& command) {
  std::string usage = "halfstep " + command.name;
  for (const auto& [group, options] : groups_of(command)) {
    for (const Option& option : options) {
      if (option.traits.required) {
        usage += ' ' + usage_of(option);
      } else if (group == OptionGroup::kArguments) {
        usage += fmt::format(" [{}]", usage_of(option));
      }
    }
  }
  return usage + " [OPTIONS]";
}

std::string default_of(const Option& option) {
  return option.traits.required || option.field.kind == OptionKind::kSwitch ? "" : option.text();
}

std::string help_line(const std::string& label, std::string_view text) {
  constexpr std::size_t kLabelWidth = 28;
  if (label.size() < kLabelWidth) return fmt::format("  {:<{}}{}\n", label, kLabelWidth, text);
  return fmt::format("  {}\n{}", label, help_line("", text));
}

std::string markdown_table(const OptionTable& options) {
  std::string table = "| Option | Default | Meaning |\n|---|---|---|\n";
  for (const Option& option : options) {
    std::string usage;
    for (const char letter : usage_of(option)) usage += letter == '|' ? "\\|" : std::string{letter};
    const std::string range = option.range_text();
    table += fmt::format("| `{}` | {} | {}{} |\n", usage, default_of(option), option.help,
                         range.empty() ? "" : ". It must be " + range);
  }
  return table;
}

}  // namespace

std::string help_of(const Commands& commands) {
  std::string help =
      "halfstep trains matrix-factorization recommenders on one GPU or many.\n"
      "Usage: halfstep COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) help += help_line(command.name, command.summary);
  return help + "\nOptions:\n" +
         help_line("--config FILE", "A TOML job file with a table for each command. Flags win over it") +
         help_line("-h, --help", "After a command, list its usual options") +
         help_line("--help-all", "After a command, list all its options") +
         help_line("--help-markdown", "List all options of all commands, as the manual does") +
         help_line("--version", "Print the version");
}

std::string help_of(const Command& command, Detail detail) {
  std::string help = fmt::format("{}\nUsage: {}\n", command.summary, usage_of(command));
  std::vector<const char*> left_out;
  for (const auto& [group, options] : groups_of(command)) {
    if (detail == Detail::kUsual && group >= OptionGroup::kSolver) {
      left_out.push_back(name_of(group));
      continue;
    }
    help += fmt::format("\n{}:\n", name_of(group));
    for (const Option& option : options) {
      const std::string initial = default_of(option);
      help += help_line(usage_of(option) + (initial.empty() ? "" : " [" + initial + ']'), option.help);
    }
  }
  help += '\n';
  if (!left_out.empty()) help += fmt::format("--help-all adds: {}.\n", fmt::join(left_out, "; "));
  return help + fmt::format("Every option is also a key under [{}] in the TOML file given by --config.\n",
                            command.name);
}

std::string reference_of(const Commands& commands) {
  std::string page =
      "# Options\n\n"
      "<!-- .ci/generate.py writes this page from the tables of options. -->\n\n"
      "Each option is also a key in a [job file](command-line.md#job-files), without its dashes.\n"
      "[Python](python.md) has those of its models as keywords, with underscores for dashes.\n";
  std::map<std::string, std::string> first_with;
  for (const Command& command : commands) {
    page += fmt::format("\n## {}\n\n{}.\n\n    {}\n", command.name, command.summary, usage_of(command));
    for (const auto& [group, options] : groups_of(command)) {
      const auto [first, fresh] = first_with.emplace(markdown_table(options), command.name);
      page += fresh ? fmt::format("\n**{}**\n\n{}", name_of(group), first->first)
                    : fmt::format("\n**{0}:** as for [{1}](#{1}).\n", name_of(group), first->second);
    }
  }
  return page;
}

}  // namespace halfstep::cli

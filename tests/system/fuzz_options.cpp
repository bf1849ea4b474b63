// Job files, and the values of flags, against the options' real tables. No job is run.

#include <array>
#include <set>

#include "cli/job_file.hpp"
#include "halfstep/error.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/job.hpp"
#include "halfstep/query_jobs.hpp"
#include "halfstep/training_job.hpp"
#include "tests/system/fuzz_readers.hpp"

namespace halfstep::fuzz {
namespace {

/// Between them, these commands have options of every kind.
struct Jobs {
  ContextOptions context;
  JobOptions ranks;
  TrainingJob train;
  TuningJob tune;
  NmfJob nmf;
  SequenceJob sequence;
  RecommendationJob recommend;
  SplitJob split;

  /// They point into this.
  cli::Commands commands() {
    return {{.name = "train", .options = joined({table_of(train), table_of(context), table_of(ranks)})},
            {.name = "tune", .options = table_of(tune)},
            {.name = "nmf", .options = table_of(nmf)},
            {.name = "sequence", .options = table_of(sequence)},
            {.name = "recommend", .options = table_of(recommend)},
            {.name = "split", .options = table_of(split)}};
  }
};

}  // namespace

void read_job_file(const Input& input) {
  Jobs jobs;
  const cli::Commands commands = jobs.commands();
  const cli::JobFile file(as_file(input.text), commands);
  const cli::Command& command = commands[input.choice % commands.size()];
  for (const Option& option : command.options) {
    if (file.set(command.name, option)) static_cast<void>(option.text());
  }
  validate(jobs.train.options);
  validate(jobs.nmf.options);
  validate(jobs.sequence.options);
}

void read_option_value(const Input& input) {
  Jobs jobs;
  OptionTable options;
  for (const cli::Command& command : jobs.commands())
    options.insert(options.end(), command.options.begin(), command.options.end());
  const std::array texts{std::string(input.text)};
  std::set<OptionKind> tried;
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Option& option = options[(input.choice + i) % options.size()];
    if (!tried.insert(option.field.kind).second) continue;
    try {
      option.parse(texts);
      check_ranges({option});
    } catch (const InputError& refusal) {
      require(*refusal.what() != '\0');
    }
  }
}

}  // namespace halfstep::fuzz

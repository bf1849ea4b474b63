#include "halfstep/split.hpp"

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "comm/collectives.hpp"

namespace halfstep::cli {
namespace {

class SplitCommand final : public Command {
 public:
  explicit SplitCommand(Session& session)
      : Command("split", "Divide interactions into a training file and a test file") {
    add({{"data", &data_, "Files or folders of interactions", true},
         {"--train", &train_, "The training file to write", true},
         {"--test", &test_, "The test file to write", true},
         {"--by", choice(split_.by),
          "Hold out random pairs, each user's last event, or the latest events of all"},
         {"--test-fraction", &split_.test_fraction, "The share to hold out at random or by time"},
         {"--seed", &split_.seed, "Of the random split"}});
    add(session.reading_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    on_first_rank(session.ranks(), [&] {
      if (same_place(train_, test_)) refuse("--train and --test are the same file");
      check_apart(train_, data_);
      check_apart(test_, data_);
      session.reading.times = session.reading.time_column != "none";
      const Split parts = split(read_interactions(to_paths(data_), session.reading), split_);
      write_interactions(parts.test, test_);
      write_interactions(parts.train, train_);
      session.note(fmt::format("wrote {} rows to {} and {} to {}", parts.train.entries.size(), train_,
                               parts.test.entries.size(), test_));
      if (session.json)
        print_json(session, {{"train", parts.train.entries.size()}, {"test", parts.test.entries.size()}});
    });
  }

 private:
  std::vector<std::string> data_;
  std::string train_;
  std::string test_;
  SplitOptions split_;
};

}  // namespace

std::unique_ptr<Command> split_command(Session& session) { return std::make_unique<SplitCommand>(session); }

}  // namespace halfstep::cli

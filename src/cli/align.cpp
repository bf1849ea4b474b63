#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "comm/collectives.hpp"
#include "halfstep/polar.hpp"

namespace halfstep::cli {
namespace {

class Align final : public Command {
 public:
  explicit Align(Session& session)
      : Command("align", "Rotate a model's factors onto an older model's, which changes no score") {
    add({{"model", &model_, "A model folder", true},
         {"--to", &older_, "The model to rotate onto", true},
         {"--output", &output_, "The model folder to write", true},
         {"--overwrite", turns_on(overwrite_), "Replace a model that is already there"}});
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    static_cast<void>(session.context().backend());
    on_first_rank(session.ranks(), [&] {
      const IfExists if_exists = overwrite_ ? IfExists::kReplace : IfExists::kRefuse;
      check_model_destination(output_, if_exists);
      Model model = load_model(model_);
      const Alignment result = align(session.context(), model, load_model(older_));
      save_model(model, output_, if_exists);
      session.note(fmt::format("saved {}: {}", output_, result.summary()));
      if (session.json)
        print_json(session, {{"shared_items", result.shared_items},
                             {"cosine_before", result.cosine_before},
                             {"cosine_after", result.cosine_after}});
    });
  }

 private:
  std::string model_;
  std::string older_;
  std::string output_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> align_command(Session& session) { return std::make_unique<Align>(session); }

}  // namespace halfstep::cli

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "comm/collectives.hpp"
#include "halfstep/query.hpp"

namespace halfstep::cli {
namespace {

class Evaluate final : public Command {
 public:
  explicit Evaluate(Session& session)
      : Command("evaluate", "Score a model on held-out interactions, beside a baseline") {
    add({{"model", &model_, "A model folder", true},
         {"test", &test_, "Files or folders of held-out interactions", true},
         {"--k", &k_, "The length of the ranked lists"}});
    add(session.reading_options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    Context& context = session.context();
    static_cast<void>(context.backend());
    on_first_rank(session.ranks(), [&] {
      const Model model = load_model(model_);
      const Interactions test = read_interactions(to_paths(test_), session.reading);
      const Evaluation result = evaluate(context, model, test, k_);
      if (result.users == 0)
        session.warn("the test data has nothing to rank for any user of the model, so every metric is 0");
      report(session, result);
    });
  }

 private:
  void report(Session& session, const Evaluation& result) const {
    if (session.json) return print_json(session, Json::parse(format_evaluation(result, k_)));
    const Json object = to_json(result.model);
    const Json baseline = to_json(result.baseline);
    std::string table = fmt::format("{:<14}{:>9}{:>10}\n", "metric", "model", "baseline");
    for (const auto& metric : object.items()) {
      const bool ranked = metric.key() != "rmse" && metric.key() != "mae";
      table += fmt::format("{:<14}{:>9.4f}{:>10.4f}\n",
                           ranked ? fmt::format("{}@{}", metric.key(), k_) : metric.key(),
                           metric.value().get<double>(), baseline[metric.key()].get<double>());
    }
    session.print(table + fmt::format("{} users. Test rows of unknown users: {}; of unknown items: {}.\n"
                                      "The baseline ranks by popularity{}.\n",
                                      result.users, result.unknown_user_rows, result.unknown_item_rows,
                                      result.model.rmse ? " and predicts the mean rating" : ""));
  }

  std::string model_;
  std::vector<std::string> test_;
  int k_ = 10;
};

}  // namespace

std::unique_ptr<Command> evaluate_command(Session& session) { return std::make_unique<Evaluate>(session); }

}  // namespace halfstep::cli

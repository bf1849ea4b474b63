#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "cli/commands.hpp"
#include "cli/row_output.hpp"
#include "comm/collectives.hpp"
#include "halfstep/query.hpp"

namespace halfstep::cli {
namespace {

class Predict final : public Command {
 public:
  explicit Predict(Session& session)
      : Command("predict", "Score pairs of a user and an item, in the order given") {
    add({{"model", &model_, "A model folder", true},
         {"pairs", &pairs_, "Files or folders of user and item", true},
         {"--skip-unknown", turns_on(skip_unknown_),
          "Leave out pairs with an id that the model lacks, and count them"}});
    add(output_.options());
    add(session.reading_options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    const ThreadScope threads(session.context().threads());
    on_first_rank(session.ranks(), [&] {
      const Model model = load_model(model_);
      if (session.reading.value_column.empty()) session.reading.value_column = "none";
      Interactions pairs = read_interactions(to_paths(pairs_), session.reading);
      if (skip_unknown_) drop_unknown(session, model, pairs);
      const Array<float> scores = predict(model, pairs);

      std::vector<Index> users;
      std::vector<Index> items;
      for (const Entry& entry : pairs.entries) {
        users.push_back(entry.user);
        items.push_back(entry.item);
      }
      pairs_.push_back(model_);
      output_.open(session, {"user", "item", "score"}, pairs_);
      output_.write(
          std::array<ColumnCells, 3>{IdCells{&pairs.users, users}, IdCells{&pairs.items, items}, scores});
      output_.finish(session);
    });
  }

 private:
  static void drop_unknown(Session& session, const Model& model, Interactions& pairs) {
    const std::vector<Index> users = pairs.users.rows_in(model.users.ids);
    const std::vector<Index> items = pairs.items.rows_in(model.items.ids);
    const auto dropped = std::erase_if(
        pairs.entries, [&](const Entry& entry) { return users[entry.user] < 0 || items[entry.item] < 0; });
    if (dropped > 0) session.warn(fmt::format("skipped {} pairs with an id that the model lacks", dropped));
  }

  std::string model_;
  std::vector<std::string> pairs_;
  bool skip_unknown_ = false;
  RowOutput output_;
};

}  // namespace

std::unique_ptr<Command> predict_command(Session& session) { return std::make_unique<Predict>(session); }

}  // namespace halfstep::cli

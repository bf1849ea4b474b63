#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "core/collectives.hpp"

namespace halfstep::cli {
namespace {

class Recommend final : public Command {
 public:
  explicit Recommend(Session& session)
      : Command("recommend", "List the best unseen items for some users, or for all") {
    add({{"model", &model_, "A model folder", true}, {"--user", &users_, "A user's id; repeat it for more"}});
    add(listing_.options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    Context& context = session.context();
    Model model;
    ListOptions wanted;
    std::vector<Index> users;
    collectively(session.ranks(), [&] {
      model = load_model(model_);
      wanted = listing_.list_options(session, model.items.ids);
      users = rows_of(users_, model.users.ids, "user");
    });
    if (model.options.feedback == Feedback::kExplicit) {
      session.note(
          "note: an explicit model predicts ratings well but ranks badly; for top-N lists, train with "
          "--feedback implicit");
    }
    listing_.write(session, {"user", "item", model.users.ids, users}, model.items.ids,
                   [&](std::span<const Index> some) { return recommend(context, model, some, wanted); });
  }

 private:
  std::string model_;
  std::vector<std::string> users_;
  Listing listing_;
};

}  // namespace

std::unique_ptr<Command> recommend_command(Session& session) { return std::make_unique<Recommend>(session); }

}  // namespace halfstep::cli

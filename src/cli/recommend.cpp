#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/listing.hpp"

namespace halfstep::cli {
namespace {

class Recommend final : public Listing {
 public:
  explicit Recommend(Session& session)
      : Listing(session,
                {"recommend", "List the best unseen items for some users, or for all", "user", "item"}) {
    add({{"--history", &history_,
          "Interactions of new users, to recommend for in place of the model's own"}});
    add(session.reading_options());
  }

 private:
  const Ids& find_subjects(Session& session, const Model& model) override {
    if (model.options.feedback == Feedback::kExplicit)
      session.note(
          "note: an explicit model predicts ratings well but ranks badly; for top-N lists, train with "
          "--feedback implicit");
    if (history_.empty()) return model.users.ids;

    inputs = history_;
    session.reading.times = model.network && !model.network->options.file_order;
    const NewUsers& fresh = fresh_.emplace(
        fold_in(session.context(), model, read_interactions(to_paths(history_), session.reading)));
    for (const std::string& warning : fresh.warnings()) session.warn(warning);
    return fresh.users.ids;
  }

  Lists lists_of(Context& context, const Model& model, std::span<const Index> users,
                 const ListOptions& wanted) override {
    return fresh_ ? recommend(context, model, *fresh_, users, wanted)
                  : recommend(context, model, users, wanted);
  }

  std::vector<std::string> history_;
  std::optional<NewUsers> fresh_;
};

}  // namespace

std::unique_ptr<Command> recommend_command(Session& session) { return std::make_unique<Recommend>(session); }

}  // namespace halfstep::cli

#include "cli/commands.hpp"
#include "cli/listing.hpp"

namespace halfstep::cli {
namespace {

class Similar final : public Listing {
 public:
  explicit Similar(Session& session)
      : Listing(session,
                {"similar", "List the items most like some items, or like each", "item", "similar"}) {}

 private:
  const Ids& find_subjects(Session& /*session*/, const Model& model) override { return model.items.ids; }

  Lists lists_of(Context& context, const Model& model, std::span<const Index> items,
                 const ListOptions& wanted) override {
    return similar_items(context, model, items, wanted);
  }
};

}  // namespace

std::unique_ptr<Command> similar_command(Session& session) { return std::make_unique<Similar>(session); }

}  // namespace halfstep::cli

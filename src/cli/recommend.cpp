#include "cli/commands.hpp"
#include "cli/listing.hpp"

namespace halfstep::cli {

std::unique_ptr<Command> recommend_command(Session& session) {
  return std::make_unique<Listing>(
      session,
      Listing::Kind{.command = "recommend",
                    .summary = "List the best unseen items for some users, or for all",
                    .subject = "user",
                    .listed = "item",
                    .side = &Model::users,
                    .lists_of = recommend,
                    .note_if_explicit = "note: an explicit model predicts ratings well but ranks badly; "
                                        "for top-N lists, train with --feedback implicit"});
}

}  // namespace halfstep::cli

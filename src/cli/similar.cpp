#include "cli/commands.hpp"
#include "cli/listing.hpp"

namespace halfstep::cli {

std::unique_ptr<Command> similar_command(Session& session) {
  return std::make_unique<Listing>(
      session, Listing::Kind{.command = "similar",
                             .summary = "List the items most like some items, or like each",
                             .subject = "item",
                             .listed = "similar",
                             .side = &Model::items,
                             .lists_of = similar_items});
}

}  // namespace halfstep::cli

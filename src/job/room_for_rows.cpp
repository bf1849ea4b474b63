#include "job/room_for_rows.hpp"

#include "als/memory_plan.hpp"
#include "base/fail.hpp"
#include "comm/communicator.hpp"

namespace halfstep {

void check_room_for_rows(Context& context, Offset rows, TrainOptions options) {
  const double least = bytes_to_merge(rows, context.ranks(), context.device());
  const std::string lack = MemoryRoom::on_host(context).lack(least, "each rank's host");
  if (lack.empty()) return;
  // The advice is for training too, where no pair may repeat. Only the data can tell its users and items.
  options.feedback = options.feedback.value_or(Feedback::kImplicit);
  refuse("the data has at least {} rows, so the job needs at least {}; for the rows alone, {}", rows, lack,
         MemoryBudget(context, *single_rank()).advice({.users = 1, .items = 1, .entries = rows}, options));
}

}  // namespace halfstep

#include "sequence/sequence_memory.hpp"

#include <fmt/format.h>

#include "context/memory_room.hpp"
#include "sequence/events.hpp"

namespace halfstep {

void check_sequence_room(Context& context, const Model& base, const SequenceOptions& options,
                         const EventCounts& counts) {
  // In numbers of 4 bytes, as NextItemNetwork takes them.
  const double items = base.items.ids.size();
  const double k = base.options.factors;
  const double batch = options.batch;
  const double inputs = items * k;
  const double weights = inputs + items + k * (2.0 * options.hidden + options.window);
  const double of_example = 2 * k + options.hidden + options.window;
  const double scores = batch * (options.loss == SequenceLoss::kNce ? batch + options.noise_samples : items);
  // Adam has a gradient and two moments for each weight, and each layer has a gradient.
  const double training = inputs + 4 * weights + 2 * batch * of_example + scores;
  const double running = inputs + weights + kUsersAtOnce * of_example;

  // The host keeps the older model, the scaled inputs and the best weights. It has each event with its time
  // as it was given and as it is known, and its item in the user's order.
  const auto events = static_cast<double>(counts.events);
  const auto users = static_cast<double>(counts.users);
  const double kept =
      static_cast<double>(base.users.factors.size() + base.seen_items.size()) + 2 * inputs + weights;
  const double event_bytes = 2 * (sizeof(Entry) + (options.file_order ? 0 : sizeof(double))) + sizeof(Index);
  const double host = 4 * kept + events * event_bytes;
  check_room(context,
             fmt::format("a network for {} items, with --batch {} and --loss {},", base.items.ids.size(),
                         options.batch, name_of(options.loss)),
             {{4 * training, host + (events - users) * sizeof(Events::Moment)},
              {4 * running, host + 4 * (users * (k + 1) + events)}});
}

}  // namespace halfstep

#include "als/als.hpp"

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"

namespace halfstep {

Worker Worker::of(Context& context) {
  Exchange& exchange = context.connect();
  return {context.backend(), context.communicator(), exchange, context.options().overlap};
}

Als::Half::Half(const Worker& worker, const Shard& shard, const TrainOptions& options, float largest_value,
                Buffer<float>& room)
    : factors(worker.backend, shard.layout, options.factors, options.bias),
      step(worker.backend, shard, options, largest_value, room),
      fixed(worker.backend, worker.ranks, worker.exchange, factors, options.feedback.value(),
            options.precision) {}

Als::Als(const Worker& worker, const Shards& shards, const Ids& users, const Ids& items,
         const TrainOptions& options)
    : worker_(worker) {
  const auto start = [&](Axis axis, const Ids& ids) {
    std::unique_ptr<Half> side;
    collectively(worker.ranks, [&] {
      side = std::make_unique<Half>(worker, shards[axis], options, shards.largest_value, room_);
      side->factors.randomize(ids, draw(options.seed, static_cast<std::uint64_t>(axis)));
    });
    side->factors.measure(worker.ranks);
    return side;
  };
  users_ = start(Axis::kUsers, users);
  items_ = start(Axis::kItems, items);
}

void Als::start_from(Axis axis, const Ids& ids, const Side& side) {
  Half& own = half(axis);
  own.factors.assign(ids, side);
  own.factors.measure(worker_.ranks);
  own.fixed.forget();
}

void Als::half_step(Axis axis) {
  Half& solved = half(axis);
  const FixedView fixed = half(axis == Axis::kUsers ? Axis::kItems : Axis::kUsers).fixed.prepare();
  const RowSummary own = solved.step.solve(fixed, solved.factors, [&](const Chunk& chunk) {
    if (worker_.overlaps) solved.fixed.send(chunk);
  });
  worker_.exchange.finish();

  const RowSummary& summary = solved.factors.summary = sum_values(worker_.ranks, own);
  // A rescued row has changed since it was sent.
  if (!worker_.overlaps || summary.rescued > 0) solved.fixed.forget();
  if (summary.rescued > 0) collectively(worker_.ranks, [&] { check_solved(summary); });
}

Iteration Als::iterate() {
  const Stopwatch watch;
  half_step(Axis::kUsers);
  half_step(Axis::kItems);
  const RowSummary& users = users_->factors.summary;
  const RowSummary& items = items_->factors.summary;
  // The items' losses hold every squared error, and their own ridge terms.
  return {.seconds = watch.seconds(),
          .loss = items.loss.value() + users.penalty.value(),
          .capped_rows = users.capped + items.capped,
          .rescued_rows = users.rescued + items.rescued};
}

}  // namespace halfstep

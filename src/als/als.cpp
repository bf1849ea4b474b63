#include "als/als.hpp"

#include "base/profiled.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// With a factor for each row of a side, the first half-steps fit the data exactly.
bool fits_exactly(const Shards& shards, const TrainOptions& options) {
  return std::min(shards.users.layout.rows(), shards.items.layout.rows()) <= options.factors;
}

/// A confidence below 1 takes from a row's diagonal, which then may not outweigh a Lag.
bool adds_to_diagonal(const Shards& shards, const TrainOptions& options) {
  return Objective(options, 0).weighting()(shards.least_value) >= 1;
}

}  // namespace

Worker Worker::of(Context& context) {
  Exchange& exchange = context.connect();
  return {context.backend(), context.communicator(), exchange, context.options().overlap};
}

Als::Half::Half(const Worker& worker, const Shard& shard, const HalfStep::Setup& setup, Workroom& room,
                std::optional<Fetches> planned, std::unique_ptr<Regression> fit)
    : fetches(std::move(planned)),
      factors(worker.backend, shard.layout, setup.options.factors, setup.options.bias, setup.plan.rows),
      regression(std::move(fit)),
      prior(regression ? std::make_unique<Factors>(worker.backend, shard.layout, setup.options.factors,
                                                   setup.options.bias, setup.plan.rows)
                       : nullptr),
      step(worker.backend, shard,
           {setup.options, setup.largest_value, setup.plan, prior.get(), setup.may_lag}, room,
           fetches ? &*fetches : nullptr),
      fixed(worker.backend, worker.ranks, worker.exchange, factors, setup.options, setup.plan) {}

void Als::Half::restart(Communicator& ranks) {
  // Rows that have features alone take no part in training.
  if (regression) factors.clear_from(regression->own_warm_rows());
  factors.measure(ranks);
  fixed.forget();
}

Als::Als(const Worker& worker, const Shards& shards, const Ids& users, const Ids& items,
         const TrainOptions& options, const Plan& plan, Regressions regressions)
    : worker_(worker),
      lacking_(has_weak_ridge(options) ? Lacking::kDropped : Lacking::kLeftToRidge),
      // Only the ridge moves an exact fit, so a weak one would leave the sides at the sizes of their start.
      balances_(has_weak_ridge(options) && fits_exactly(shards, options)),
      stretch_(Objective(options, 0).stretch()) {
  const auto start = [&](Axis axis, const Ids& ids) {
    std::optional<Fetches> fetches;
    if (plan.sharded())
      fetches = Fetches::plan(worker.backend, worker.ranks, shards[axis],
                              shards[other_than(axis)].layout.dealing(), stride_for(options.factors), plan);
    const bool lags = may_lag(options, shards[axis].layout.rows()) && adds_to_diagonal(shards, options);
    std::unique_ptr<Half> side;
    collectively(worker.ranks, [&] {
      side = std::make_unique<Half>(
          worker, shards[axis], HalfStep::Setup{options, shards.largest_value, plan, nullptr, lags}, room_,
          std::move(fetches), std::move(regressions.at(static_cast<std::size_t>(axis))));
    });
    if (lags) side->lagging_ridge = std::ranges::min(gather_values(worker.ranks, side->step.least_ridge()));
    side->factors.randomize(worker.ranks, ids, draw(options.seed, static_cast<std::uint64_t>(axis)), stretch_,
                            options.nonnegative ? Draws::kPositive : Draws::kSigned);
    side->restart(worker.ranks);
    return side;
  };
  users_ = start(Axis::kUsers, users);
  items_ = start(Axis::kItems, items);
  if (!plan.sharded()) return;
  collectively(worker.ranks, [&] {
    for (const Axis axis : {Axis::kUsers, Axis::kItems})
      half(other_than(axis)).fixed.expect(half(axis).fetches.value(), room_);
  });
}

std::size_t Als::received_bytes() const {
  std::size_t bytes = 0;
  for (const Axis axis : {Axis::kUsers, Axis::kItems}) {
    const std::optional<Fetches>& fetches = half(axis).fetches;
    const Half& fixed = half(other_than(axis));
    const Layout& layout = fixed.factors.layout();
    bytes += fixed.fixed.row_bytes() *
             (fetches ? fetches->received_rows() : layout.slots() - layout.dealing().shard_rows());
  }
  return bytes;
}

void Als::start_from(Axis axis, const Ids& ids, const Side& side) {
  Half& own = half(axis);
  own.factors.assign(worker_.ranks, ids, side);
  own.restart(worker_.ranks);
}

Array<float> Als::basis(Axis axis) const {
  if (!half(other_than(axis)).lagging_ridge) return {};
  return half(axis).fixed.basis().vectors();
}

void Als::resume_basis(Axis axis, std::span<const float> basis) {
  if (!basis.empty() && half(other_than(axis)).lagging_ridge) half(axis).fixed.basis().start_from(basis);
}

Features Als::features(Axis axis) {
  Half& own = half(axis);
  own.regression->fit(worker_.exchange, own.factors);
  return own.regression->fitted();
}

void Als::half_step(Axis axis, Loss loss) try {
  const Profiled profiled(axis == Axis::kUsers ? "users" : "items");
  Half& solved = half(axis);
  FixedSide& fixed = half(other_than(axis)).fixed;
  if (solved.regression) {
    solved.regression->fit(worker_.exchange, solved.factors);
    solved.regression->predict(*solved.prior);
  }
  const FixedView prepared = fixed.prepare(lacking_, stretch_, solved.lagging_ridge);
  const bool publishes = worker_.overlaps && solved.fixed.gains_by_publishing();
  const RowSummary own = solved.step.solve(
      solved.factors,
      [&](std::size_t batch) {
        return solved.fetches ? fixed.fetch(prepared, *solved.fetches, batch, room_) : prepared;
      },
      publishes ? &solved.fixed : nullptr, loss);
  worker_.exchange.finish();

  const RowSummary& summary = solved.factors.summary = sum_values(worker_.ranks, own);
  // A rescued row has changed since it was sent.
  if (!publishes || summary.rescued > 0) solved.fixed.forget();
  if (summary.rescued > 0) collectively(worker_.ranks, [&] { check_solved(summary); });
} catch (...) {
  // What is under way writes into the tables, which are about to be freed.
  try {
    worker_.exchange.finish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the exchange has been given up, and the first
                            // error counts
  }
  throw;
}

double Als::balance(double loss) {
  const double users = users_->factors.summary.penalty.value();
  const double items = items_->factors.summary.penalty.value();
  if (users == 0 || items == 0) return loss;
  // s^2 users + items / s^2 is least at s^4 = items / users. A power of two near that rounds nothing.
  const int exponent = static_cast<int>(std::lround(std::log2(items / users) / 4));
  if (exponent == 0) return loss;
  for (const auto& [side, power] : {std::pair(users_.get(), exponent), std::pair(items_.get(), -exponent)}) {
    side->factors.scale(std::ldexp(1.0F, power));
    side->factors.measure(worker_.ranks);
    side->fixed.forget();
  }
  const double errors = std::max(loss - users - items, 0.0);
  return errors + std::ldexp(users, 2 * exponent) + std::ldexp(items, -2 * exponent);
}

Iteration Als::iterate() {
  const Profiled profiled("iteration");
  const Stopwatch watch;
  half_step(Axis::kUsers, Loss::kUnread);
  half_step(Axis::kItems);
  const RowSummary& users = users_->factors.summary;
  const RowSummary& items = items_->factors.summary;
  // The items' losses hold every squared error, and their own ridge terms.
  Iteration done{.loss = items.loss.value() + users.penalty.value(),
                 .capped_rows = users.capped + items.capped,
                 .rescued_rows = users.rescued + items.rescued};
  if (balances_) done.loss = balance(done.loss);
  done.seconds = watch.seconds();
  return done;
}

}  // namespace halfstep

#include "als/als.hpp"

#include "als/memory_plan.hpp"
#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "linalg/gram.hpp"

namespace halfstep {
namespace {

/// This rank's ratings under other numbers for their ids, and with coefficients for values.
Array<Entry> renumbered(const Ratings& ratings, const Objective& objective, std::span<const Index> users,
                        std::span<const Index> items) {
  Array<Entry> entries(ratings.values.size());
  parallel_for(ratings.own_users(), kRowBlock, [&](Index row) {
    const Index user = users[ratings.first_user + row];
    for (Offset i = ratings.offsets[row]; i < ratings.offsets[row + 1]; ++i) {
      entries[i] = {user, items[ratings.columns[i]], objective.coefficient(ratings.values[i])};
    }
  });
  return entries;
}

struct ValueRange {
  float least = INFINITY;
  float most = -INFINITY;

  ValueRange& operator+=(const ValueRange& other) {
    return *this = {std::min(least, other.least), std::max(most, other.most)};
  }
};

float find_largest_coefficient(Communicator& ranks, const Ratings& ratings, const Objective& objective) {
  const Array<float>& values = ratings.values;
  const auto range = sum_values(
      ranks, parallel_sum<ValueRange>(values.size(), kEntryBlock,
                                      [&](std::size_t i) { return ValueRange{values[i], values[i]}; }));
  return std::max(std::abs(objective.coefficient(range.least)), std::abs(objective.coefficient(range.most)));
}

}  // namespace

Als::Als(Context& context, Communicator& ranks, const Ratings& ratings, const TrainOptions& resolved)
    : backend_(context.backend()),
      ranks_(ranks),
      ratings_(ratings),
      options_(resolved),
      objective_(resolved, ratings.summary.mean_value),
      overlaps_(context.options().overlap && ranks.size() > 1) {
  if (objective_.implicit() && !options_.alpha)
    options_.alpha = objective_.alpha = default_alpha(ranks_, ratings, objective_);
  largest_coefficient_ = find_largest_coefficient(ranks_, ratings, objective_);
  collectively(ranks_, [&] {
    if (largest_coefficient_ > kLargestValue * 1e3) {
      refuse("a confidence of {:g} is beyond float32's reach; lower --alpha, or use --confidence log",
             largest_coefficient_);
    }
  });
  storage_ = storage_for(options_, context.device());
  if (storage_ == Storage::kFloat16 && objective_.implicit() &&
      largest_coefficient_ > kLargestMixedConfidence) {
    storage_ = Storage::kFloat32;
    options_.precision = Precision::kFp32;
    check_memory(context, {ratings.users.size(), ratings.items.size(), ratings.summary.entries}, options_);
  }
  if (storage_ == Storage::kFloat32) options_.precision = Precision::kFp32;
  make_shards();
  if (ranks_.size() == 1) alone_ = ranks_.connect_hosts();
  Exchange& exchange = alone_ ? *alone_ : context.connect();

  collectively(ranks_, [&] {
    users_->prepare(backend_, objective_, options_.factors, storage_);
    items_->prepare(backend_, objective_, options_.factors, storage_);
    users_->randomize(backend_, ratings.users, options_.seed);
    items_->randomize(backend_, ratings.items, options_.seed);
    tables_.emplace(backend_, ranks_, exchange, *users_, *items_, storage_, objective_.feedback);
    if (objective_.implicit()) {
      const std::size_t stride = users_->rows.stride;
      basis_.reserve(backend_, 2 * stride * stride);
      spectrum_.reserve(backend_, stride);
      rotated_.reserve(backend_, std::max(users_->rows.elements(), items_->rows.elements()));
    }
  });
  summarize(*users_);
  summarize(*items_);
}

void Als::make_shards() {
  const Layout users(ratings_.user_counts, ranks_.rank(), ranks_.size());
  const Layout items(ratings_.item_counts, ranks_.rank(), ranks_.size());
  Array<Entry> entries =
      send_to_owners(ranks_, renumbered(ratings_, objective_, users.slot_of, items.table_rows()),
                     [&](const Entry& entry) { return entry.user / users.block; });
  collectively(ranks_, [&] { users_.emplace(backend_, users, Axis::kUsers, items, entries); });
  // On one rank slots are table rows, so the same entries serve both sides.
  if (ranks_.size() > 1) {
    entries = Array<Entry>();
    entries = send_to_owners(ranks_, renumbered(ratings_, objective_, users.table_rows(), items.slot_of),
                             [&](const Entry& entry) { return entry.item / items.block; });
  }
  collectively(ranks_, [&] { items_.emplace(backend_, items, Axis::kItems, users, entries); });
}

void Als::start_from(const Side& users, const Side& items) {
  users_->assign(users, ratings_.users.rows_in(users.ids));
  items_->assign(items, ratings_.items.rows_in(items.ids));
  tables_->forget();
  summarize(*users_);
  summarize(*items_);
}

RowProblem Als::problem_of(const Shard& solved) const {
  const Shard& fixed = solved.axis == Axis::kUsers ? *items_ : *users_;
  RowProblem problem;
  problem.entries = solved.matrix.view();
  problem.terms = solved.terms.data();
  problem.fixed_bias = tables_->biases(fixed.axis);
  problem.coefficient_bound = objective_.implicit() ? std::max(largest_coefficient_, 1.0F)
                                                    : largest_coefficient_ + fixed.summary.largest.bias;
  problem.cg = options_.cg;
  problem.solved = solved.rows;
  problem.solved_bias = solved.bias.data();
  problem.results = solved.results.data();
  return problem;
}

void Als::summarize(Shard& shard) {
  const RowSummary own = backend_.summarize(problem_of(shard));
  tables_->wait();
  shard.summary = sum_values(ranks_, own);
}

float Als::find_eigenbasis(const Shard& fixed) {
  const Offset size = fixed.rows.factors;
  const Offset stride = fixed.rows.stride;
  Gram sums(fixed.rows.factors, fixed.summary.largest.factor, options_.precision);
  sums.add(backend_, fixed.rows);
  const std::vector<double> gram = std::move(sums).total(ranks_);

  // Eigenvectors are not unique, and all ranks must use the same, so they take the first rank's.
  Eigensystem eigen = backend_.diagonalize(gram, fixed.rows.factors, options_.precision);
  ranks_.broadcast(std::as_writable_bytes(std::span(eigen.values)), 0);
  ranks_.broadcast(std::as_writable_bytes(std::span(eigen.vectors)), 0);

  std::vector<float> basis(2 * stride * stride);
  for (Offset j = 0; j < size; ++j) {
    std::copy_n(&eigen.vectors[j * size], size, &basis[(stride + j) * stride]);
    for (Offset i = 0; i < size; ++i) basis[j * stride + i] = eigen.vectors[i * size + j];
  }
  basis_.upload(basis);
  // Along a direction that the factors lack, a 16-bit table holds only its rounding,
  // which a row must not fit.
  const float floor =
      storage_ == Storage::kFloat16
          ? 0x1p-12F * std::reduce(eigen.values.begin(), eigen.values.end()) / static_cast<float>(size)
          : 0;
  for (float& value : eigen.values) value = std::max({value, floor, 0.0F});
  const float least = std::ranges::min(eigen.values);
  eigen.values.resize(stride, least);
  spectrum_.upload(eigen.values);
  return least;
}

Rows Als::rotate(const Rows& rows) {
  const Rows rotated{rotated_.data(), rows.count, rows.factors, rows.stride};
  backend_.rotate(rows, basis_.data(), rotated, options_.precision);
  return rotated;
}

void Als::rotate_back(const RowProblem& problem, const Shard& solved, Index first) {
  if (!objective_.implicit()) return;
  backend_.rotate(problem.solved, basis_.data() + basis_.size() / 2,
                  solved.rows.slice(first, problem.solved.count), options_.precision);
}

void Als::half_step(Axis axis) {
  Shard& solved = axis == Axis::kUsers ? *users_ : *items_;
  const Shard& fixed = axis == Axis::kUsers ? *items_ : *users_;
  RowProblem problem = problem_of(solved);

  // Implicit feedback is solved in the eigenbasis Q of G = Y'Y, where G is diagonal: Y Q and X Q go in, and
  // the solutions are turned back, so that the stored factors keep one basis from start to end.
  // Several ranks send Y before Q is known, so there it is the table that is turned.
  if (objective_.implicit()) {
    problem.least_eigenvalue = find_eigenbasis(fixed);
    problem.spectrum = spectrum_.data();
    problem.fixed = tables_->share_rotated(fixed, basis_.data());
    problem.solved = rotate(solved.rows);
  } else {
    problem.fixed = tables_->share(fixed, fixed.rows);
  }

  for (std::size_t i = 0; i < solved.solvers.size(); ++i) {
    const Chunk& chunk = solved.layout.chunks[i];
    const RowProblem part = problem.slice(chunk.first, chunk.own);
    if (options_.solver == Solver::kExact) {
      backend_.solve_exactly(part, Select::kAllRows);
    } else {
      solved.solvers[i]->solve(part);
    }
    rotate_back(part, solved, chunk.first);
    if (overlaps_) tables_->send(solved, chunk);
  }
  summarize(solved);
  if (solved.summary.failed > 0) solve_failed_rows(solved, problem);
}

void Als::solve_failed_rows(Shard& solved, const RowProblem& problem) {
  const Offset failed = solved.summary.failed;
  backend_.solve_exactly(problem, Select::kFailedRows);
  rotate_back(problem, solved, 0);
  tables_->forget();
  summarize(solved);
  collectively(ranks_, [&] {
    if (solved.summary.failed > 0)
      fail("the factors have outgrown float32; scale the values down or raise --regularization");
  });
  solved.summary.failed = failed;
}

Iteration Als::iterate() {
  const Stopwatch watch;
  half_step(Axis::kUsers);
  half_step(Axis::kItems);
  const RowSummary& users = users_->summary;
  const RowSummary& items = items_->summary;
  // The items' losses hold every squared error, and their own ridge terms.
  return {.seconds = watch.seconds(),
          .loss = items.loss.value() + users.penalty.value(),
          .capped_rows = users.capped + items.capped,
          .rescued_rows = users.failed + items.failed};
}

}  // namespace halfstep

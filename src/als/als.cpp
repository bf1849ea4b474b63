#include "als/als.hpp"

#include "core/fail.hpp"
#include "core/stopwatch.hpp"

namespace halfstep {
namespace {

/// This rank's ratings, with slots for ids and coefficients for values.
Array<Entry> to_slots(const Ratings& ratings, const Objective& objective, const Layout& users,
                      const Layout& items) {
  Array<Entry> entries(ratings.values.size());
  parallel_for(ratings.own_users(), kRowBlock, [&](Index row) {
    const Index user = users.slot_of[ratings.first_user + row];
    for (Offset i = ratings.offsets[row]; i < ratings.offsets[row + 1]; ++i) {
      entries[i] = {user, items.slot_of[ratings.columns[i]], objective.coefficient(ratings.values[i])};
    }
  });
  return entries;
}

struct Largest {
  float size = 0;

  Largest& operator+=(const Largest& other) {
    size = std::max(size, other.size);
    return *this;
  }
};

std::size_t element_bytes(Storage storage) { return storage == Storage::kFloat16 ? 2 : sizeof(float); }

}  // namespace

Als::Als(Context& context, const Ratings& ratings, const TrainOptions& resolved)
    : backend_(context.backend()),
      ranks_(context.communicator()),
      ratings_(ratings),
      options_(resolved),
      objective_(resolved, ratings.summary.mean_value),
      device_(context.device()) {
  if (objective_.implicit() && !options_.alpha)
    options_.alpha = objective_.alpha = default_alpha(ranks_, ratings, objective_);
  make_shards();

  const bool fits_16_bits = !objective_.implicit() || largest_coefficient_ <= kLargestMixedConfidence;
  if (device_ == Device::kCpu || options_.solver == Solver::kExact || !fits_16_bits)
    options_.precision = Precision::kFp32;
  storage_ = options_.precision == Precision::kMixed ? Storage::kFloat16 : Storage::kFloat32;
  collectively(ranks_, [&] {
    if (largest_coefficient_ > kLargestValue * 1e3) {
      refuse("a confidence of {:g} is beyond float32's reach; lower --alpha, or use --confidence log",
             largest_coefficient_);
    }
    users_->prepare(backend_, objective_, options_.factors, storage_);
    items_->prepare(backend_, objective_, options_.factors, storage_);
    users_->randomize(backend_, ratings.users, options_.seed);
    items_->randomize(backend_, ratings.items, options_.seed);

    const std::size_t stride = users_->rows.stride;
    table_.reserve(backend_,
                   std::max(users_->layout.slots, items_->layout.slots) * stride * element_bytes(storage_));
    table_.zero();
    if (objective_.implicit()) {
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
  Array<Entry> entries = to_slots(ratings_, objective_, users, items);
  const auto largest = parallel_sum<Largest>(
      entries.size(), kEntryBlock, [&](std::size_t i) { return Largest{std::abs(entries[i].value)}; });
  largest_coefficient_ = sum_values(ranks_, largest).size;

  entries = send_to_owners(ranks_, std::move(entries),
                           [&](const Entry& entry) { return entry.user / users.block; });
  collectively(ranks_, [&] { users_.emplace(backend_, users, Axis::kUsers, items, entries); });
  entries = send_to_owners(ranks_, std::move(entries),
                           [&](const Entry& entry) { return entry.item / items.block; });
  collectively(ranks_, [&] { items_.emplace(backend_, items, Axis::kItems, users, entries); });
}

void Als::start_from(const Side& users, const Side& items) {
  users_->assign(users, ratings_.users.rows_in(users.ids));
  items_->assign(items, ratings_.items.rows_in(items.ids));
  summarize(*users_);
  summarize(*items_);
}

RowProblem Als::problem_of(const Shard& solved) const {
  const Shard& fixed = solved.axis == Axis::kUsers ? *items_ : *users_;
  RowProblem problem;
  problem.entries = solved.matrix.view();
  problem.terms = solved.terms.data();
  problem.fixed_bias = fixed.bias.data();
  problem.coefficient_bound = objective_.implicit() ? std::max(largest_coefficient_, 1.0F)
                                                    : largest_coefficient_ + fixed.summary.largest_bias;
  problem.cg = options_.cg;
  problem.solved = solved.rows;
  problem.solved_bias = solved.own_bias();
  problem.results = solved.results.data();
  return problem;
}

void Als::summarize(Shard& shard) {
  shard.summary = sum_values(ranks_, backend_.summarize(problem_of(shard)));
}

Table Als::share_table(const Shard& fixed, const Rows& rows) {
  Table table{table_.data(), storage_, 1};
  if (storage_ == Storage::kFloat16) {
    // A rotation keeps norms, so the largest norm bounds every factor in any basis.
    const int exponent = std::ilogb(std::max(std::sqrt(fixed.summary.largest_squared_norm), 0x1p-60F)) + 1;
    table.unit = std::ldexp(
        1.0F, exponent - (objective_.implicit() ? kImplicitTableExponent : kExplicitTableExponent));
  }
  backend_.publish(rows, table, fixed.layout.first_slot);
  const std::size_t block = fixed.layout.block;
  ranks_.all_gather_rows(table.data, block * rows.stride * element_bytes(storage_));
  if (objective_.biased) ranks_.all_gather_rows(fixed.bias.data(), block * sizeof(float));
  return table;
}

float Als::find_eigenbasis(const Shard& fixed) {
  const Offset size = fixed.rows.factors;
  const Offset stride = fixed.rows.stride;
  std::vector<double> gram = backend_.gram(fixed.rows, options_.precision);
  ranks_.all_reduce(gram);

  // Eigenvectors are not unique, and all ranks must use the same, so one rank finds them.
  Eigensystem eigen{std::vector<float>(size), std::vector<float>(gram.size())};
  if (ranks_.rank() == 0) eigen = backend_.diagonalize(gram, fixed.rows.factors, options_.precision);
  ranks_.broadcast(std::as_writable_bytes(std::span(eigen.values)), 0);
  ranks_.broadcast(std::as_writable_bytes(std::span(eigen.vectors)), 0);

  std::vector<float> basis(2 * stride * stride);
  for (Offset j = 0; j < size; ++j) {
    std::copy_n(&eigen.vectors[j * size], size, &basis[(stride + j) * stride]);
    for (Offset i = 0; i < size; ++i) basis[j * stride + i] = eigen.vectors[i * size + j];
  }
  basis_.upload(basis);
  // Along a direction that the factors lack, a 16-bit table holds only its rounding, which a row must not
  // fit.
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

void Als::solve(const Shard& solved, const RowProblem& problem) {
  if (options_.solver == Solver::kExact) {
    backend_.solve_exactly(problem, Select::kAllRows);
  } else {
    solved.solver->solve(problem);
  }
}

void Als::half_step(Axis axis) {
  Shard& solved = axis == Axis::kUsers ? *users_ : *items_;
  const Shard& fixed = axis == Axis::kUsers ? *items_ : *users_;
  RowProblem problem = problem_of(solved);

  // Implicit feedback is solved in the eigenbasis Q of G = Y'Y, where G is diagonal: Y Q and X Q go in, and
  // the solutions are turned back, so that the stored factors keep one basis from start to end.
  const auto rotate = [&](const Rows& rows) {
    Rows rotated = rows;
    rotated.data = rotated_.data();
    backend_.multiply(rows, basis_.data(), rotated, options_.precision);
    return rotated;
  };
  if (objective_.implicit()) {
    problem.least_eigenvalue = find_eigenbasis(fixed);
    problem.spectrum = spectrum_.data();
    problem.fixed = share_table(fixed, rotate(fixed.rows));
    problem.solved = rotate(solved.rows);
  } else {
    problem.fixed = share_table(fixed, fixed.rows);
  }
  const auto finish = [&] {
    if (objective_.implicit())
      backend_.multiply(problem.solved, basis_.data() + basis_.size() / 2, solved.rows, options_.precision);
    summarize(solved);
  };

  solve(solved, problem);
  finish();
  if (const Offset failed = solved.summary.failed; failed > 0) {
    backend_.solve_exactly(problem, Select::kFailedRows);
    finish();
    collectively(ranks_, [&] {
      if (solved.summary.failed > 0)
        fail("the factors have outgrown float32; scale the values down or raise --regularization");
    });
    solved.summary.failed = failed;
  }
}

Iteration Als::iterate() {
  const Stopwatch watch;
  half_step(Axis::kUsers);
  half_step(Axis::kItems);
  const RowSummary& users = users_->summary;
  const RowSummary& items = items_->summary;
  // The items' losses hold every squared error, and their own ridge terms.
  return {.seconds = watch.seconds(),
          .loss = items.loss + users.penalty,
          .capped_rows = users.capped + items.capped,
          .rescued_rows = users.failed + items.failed};
}

}  // namespace halfstep

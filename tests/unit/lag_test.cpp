// Half-steps in the eigenvectors of an earlier one.

#include "tests/support/sharded.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

constexpr int kLaggingFactors = 130;
constexpr Index kLaggingItems = 600;

/// Users of every kernel's lengths, who have been solved once. Since then the items have moved.
class Lagging : public OnDevice {
 protected:
  void start(float movement, CgOptions cg = {6, 0}) {
    TrainOptions options = with(Feedback::kImplicit, kLaggingFactors);
    options.cg = cg;
    options.alpha = 2;
    ratings_ = merge_ratings(context(), data_, {});
    own_.emplace(context(), ratings_, resolve_feedback(options, data_.values));
    own_->als.start_from(Axis::kItems, ratings_.items, items_);
    own_->als.half_step(Axis::kUsers);
    first_basis_ = own_->als.basis(Axis::kItems);

    // Each factor takes on some of the next.
    for (std::size_t i = 0; i + 1 < items_.factors.size(); ++i)
      items_.factors[i] += movement * items_.factors[i + 1];
    own_->als.start_from(Axis::kItems, ratings_.items, items_);
  }

  Model half_step() {
    own_->als.half_step(Axis::kUsers);
    Model model{
        .options = own_->options, .users = users().collect(context().communicator()), .items = items_};
    model.users.ids = data_.users;
    return model;
  }

  [[nodiscard]] const Factors& users() const { return own_->als.factors(Axis::kUsers); }
  [[nodiscard]] bool has_kept_basis() const { return own_->als.basis(Axis::kItems) == first_basis_; }
  [[nodiscard]] ExactRows exact() const { return solve_users_exactly(data_, items_, own_->options); }

  [[nodiscard]] double largest_error(const Model& model) const {
    const ExactRows rows = exact();
    double largest = 0;
    for (Offset user = 1; user < data_.users.size(); ++user) {
      const auto own = std::span(model.users.factors).subspan(user * kLaggingFactors, kLaggingFactors);
      largest = std::max(largest, relative_error(own, rows.rows[user]));
    }
    return largest;
  }

  Interactions data_ =
      with_row_lengths(std::array{0, 1, 9, 16, 17, 32, 33}, kLaggingItems, std::array{1.0F, 3.0F, 20.0F});
  Side items_{data_.items, random_numbers(std::size_t{kLaggingItems} * kLaggingFactors, 1, 0.1F)};
  Ratings ratings_;
  std::optional<ShardedAls> own_;
  Array<float> first_basis_;
};

TEST_P(Lagging, RowsTendToTheirExactSolutions) {
  start(0.15F);
  EXPECT_GT(largest_error(half_step()), 3 * tolerance());
  for (int again = 0; again < 6; ++again) half_step();
  EXPECT_LT(largest_error(half_step()), tolerance());
  EXPECT_TRUE(has_kept_basis());
  EXPECT_EQ(users().summary.rescued, 0);
}

TEST_P(Lagging, TheLossIsThatOfTheRowsAsTheyAre) {
  start(0.15F);
  Model model = half_step();
  ASSERT_TRUE(has_kept_basis());
  const double with_items_ridge = exact_loss(data_, model);
  // The items' ridge is what the whole objective has beyond the loss of exact rows.
  const ExactRows best = exact();
  model.users.factors.clear();
  for (const std::vector<double>& row : best.rows)
    model.users.factors.insert(model.users.factors.end(), row.begin(), row.end());
  const double expected = with_items_ridge - exact_loss(data_, model) + best.loss;
  EXPECT_NEAR(users().summary.loss.value() / expected, 1, tolerance() / 5);
}

TEST_P(Lagging, EigenvectorsThatNoLongerFitAreFoundAgain) {
  start(1);
  half_step();
  EXPECT_FALSE(has_kept_basis());
  // CG's six steps are not enough from so far off.
  for (int again = 0; again < 2; ++again) half_step();
  EXPECT_LT(largest_error(half_step()), tolerance());
}

TEST_P(Lagging, NotWhereExactRowsAreAskedFor) {
  start(0.15F, {100, 1e-6});
  EXPECT_LT(largest_error(half_step()), tolerance());
  EXPECT_TRUE(first_basis_.empty());
}

TEST_P(Lagging, TheLossNeverRisesWhateverTheConfidence) {
  const Interactions data = generate({"small", 150, 140, 6000, {1.0, 130}, {0.8, 140}});
  for (const auto& [confidence, alpha] : {std::pair(Confidence::kRaw, 0.01),
                                          {Confidence::kRaw, 1},
                                          {Confidence::kLinear, 0.01},
                                          {Confidence::kLinear, 10}}) {
    TrainOptions options = with(Feedback::kImplicit, kLaggingFactors);
    options.confidence = confidence;
    options.alpha = alpha;
    const Model model = train(context(), data, options);
    EXPECT_EQ(model.users.basis.empty(), confidence == Confidence::kRaw && alpha < 1);
    const std::vector<Iteration>& history = model.history;
    for (std::size_t i = 1; i < history.size(); ++i)
      EXPECT_LT(history[i].loss, history[i - 1].loss * (1 + tolerance()))
          << name_of(confidence) << ", " << alpha;
  }
}

TEST_P(Lagging, TheRescueSolvesTheSameSystem) {
  constexpr int kStride = stride_for(kLaggingFactors);
  Backend& backend = context().backend();
  const Array<Offset> offsets{0, 2};
  const Buffer<Offset> ends(backend, offsets);
  const Buffer<Index> columns(backend, Array<Index>{0, 1});
  const Buffer<float> values(backend, Array<float>{3, 5});
  const Buffer<RowTerms> terms(backend, Array<RowTerms>{{0.5F, 1}});
  const auto padded = [&](std::size_t rows, std::uint64_t seed) {
    Array<float> numbers = random_numbers(rows * kStride, seed, 0.1F);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] *= i % kStride < kLaggingFactors ? 1 : 0;
    return Buffer<float>(backend, numbers);
  };
  const Buffer<float> table = padded(2, 1);
  const Buffer<float> lag = padded(1, 2);
  const Buffer<float> x = padded(1, 3);
  const Buffer<float> spectrum(backend, Array<float>(kStride, 2.0F));
  const Buffer<RowResult> result(backend, 1);
  const RowProblem problem{.entries = {ends.data(), columns.data(), values.data(), 1},
                           .terms = terms.data(),
                           .fixed = {table.data()},
                           .spectrum = spectrum.data(),
                           .cg = {20, 1e-6},
                           .solved = {x.data(), 1, kLaggingFactors, kStride},
                           .results = result.data(),
                           .lag = {lag.data(), lag.data()}};
  backend.plan_rows(offsets, kLaggingFactors, Storage::kFloat32, RowKind::kPlain)->solve(problem);
  const Array<float> by_cg = x.download();
  const float loss = result.download()[0].loss;
  backend.solve_exactly(problem, Select::kAllRows);
  EXPECT_LT(relative_error(x.download(), by_cg), 1e-5);
  EXPECT_NEAR(result.download()[0].loss / loss, 1, 1e-5);
}

INSTANTIATE_TEST_SUITE_P(On, Lagging, testing::Values(Setup::kCpu, Setup::kCuda, Setup::kCudaFp32),
                         setup_name);

}  // namespace
}  // namespace halfstep::test

// The CPU's plan covers the whole process, so tests/system/test_memory.py measures that.

#include "als/memory_plan.hpp"

#include <thread>

#include "device/backend.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

double planned_for(Context& context, const JobSize& size, const TrainOptions& resolved) {
  const Needs needs = RankShare(context, size, resolved, 1).needs({});
  return std::max(needs.device, needs.sorting);
}

class MemoryPlan : public OnDevice {};

TEST_P(MemoryPlan, CoversTheBuffers) {
  const Shape shape{"long rows", 9000, 300, 700'000, {0.5, 200}, {1.0, 8000}};
  for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
    Context fresh({.device = context().device()});
    TrainOptions options = defaults();
    options.feedback = feedback;
    options.factors = 128;
    options.iterations = 1;
    const Model model = train(fresh, generate(shape), options);
    const double planned = planned_for(fresh, {shape.users, shape.items, shape.entries}, model.options);
    EXPECT_LE(fresh.backend().peak_bytes(), planned);
    EXPECT_GE(fresh.backend().peak_bytes(), planned / 3);
  }
}

TEST_P(MemoryPlan, CoversTheRescueOfEveryRow) {
  const Interactions data = with_row_lengths(std::vector(600, 40), 60, std::array{1e12F, 5e11F});
  TrainOptions options = defaults();
  options.factors = 128;
  options.iterations = 1;
  options.bias = false;
  options.rating_scale = 1;
  const Model start{.options = options,
                    .items = {data.items, random_numbers(std::size_t{60} * 128, 1, 1e7F)}};
  Context fresh({.device = context().device()});
  const Model model = train(fresh, data, options, {}, {.warm_start = &start});
  EXPECT_GE(model.history.at(0).rescued_rows, 600);
  EXPECT_LE(fresh.backend().peak_bytes(),
            planned_for(fresh, {600, 60, std::ssize(data.entries)}, model.options));
}

INSTANTIATE_TEST_SUITE_P(On, MemoryPlan, every_setup(), setup_name);

class CardMemory : public OnDevice {
 protected:
  /// The most that the driver has handed out during work(), beyond what it had before.
  [[nodiscard]] double peak_during(const std::function<void()>& work) const {
    Backend& watcher = context().backend();
    const std::size_t before = watcher.free_bytes();
    std::size_t least = before;
    {
      const std::jthread watch([&](const std::stop_token& done) {
        watcher.adopt();
        while (!done.stop_requested()) least = std::min(least, watcher.free_bytes());
      });
      work();
    }
    return static_cast<double>(before - least);
  }
};

TEST_P(CardMemory, StaysWithinThePlanAndComesNearIt) {
  for (const Shape& shape : {Shape{"long rows", 90'000, 3000, 30'000'000, {0.5, 2000}, {1.0, 80'000}},
                             Shape{"short rows", 1'500'000, 300'000, 5'000'000, {0.5, 50}, {1.0, 5000}}}) {
    const Interactions data = generate(shape);
    for (const Feedback feedback : {Feedback::kExplicit, Feedback::kImplicit}) {
      TrainOptions options = defaults();
      options.feedback = feedback;
      options.factors = 128;
      options.iterations = 2;
      // The first run loads the kernels, which the plan leaves out.
      const TrainOptions resolved = train(context(), data, options).options;
      Context fresh({.device = Device::kCuda});
      const double planned = planned_for(fresh, {shape.users, shape.items, shape.entries}, resolved);
      const double measured = peak_during([&] { train(fresh, data, options); });
      EXPECT_LE(measured, planned) << shape.name << ", " << name_of(feedback);
      EXPECT_GE(measured, 0.7 * planned) << shape.name << ", " << name_of(feedback);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, CardMemory, testing::Values(Setup::kCuda), setup_name);

}  // namespace
}  // namespace halfstep::test

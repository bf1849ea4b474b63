#include <numbers>

#include "sequence/events.hpp"
#include "sequence/network.hpp"
#include "tests/support/matrix_rig.hpp"

namespace halfstep::test {
namespace {

/// The slope of loss() in each cell, by central differences.
template <class Loss>
Array<double> slopes_of(Context& context, View<double> cells, const Loss& loss) {
  constexpr double kStep = 1e-6;
  Cells host = download(context, cells);
  Array<double> slopes;
  for (double& cell : host.values) {
    const double middle = cell;
    const auto at = [&](double value) {
      cell = value;
      upload(context, host.view(), cells);
      return loss();
    };
    slopes.push_back((at(middle + kStep) - at(middle - kStep)) / (2 * kStep));
    at(middle);
  }
  return slopes;
}

Cells some_windows() { return {4, 3, {2, 5, 2, 0, -1, -1, 6, 1, -1, 3, 3, 4}}; }

class Sequence : public OnDevice {};

TEST_P(Sequence, EveryGradientOfTheNetworkMatchesFiniteDifferences) {
  for (int variant = 0; variant < 12; ++variant) {
    const SequenceOptions options{.memory = static_cast<MemoryKind>(variant % 3),
                                  .window = 3,
                                  .hidden = 5,
                                  .activation = static_cast<Activation>(variant / 3 % 2),
                                  .loss = static_cast<SequenceLoss>(variant / 6),
                                  .noise_samples = 3,
                                  .batch = 6};
    Rig<double> rig(context(), Arrangement::kPacked);
    NextItemNetwork<double> network(context(), options, random_cells(7, 4, 1));
    network.initialize({7, 1, {0.1, 0.2, 0.1, 0.3, 0.1, 0.1, 0.1}});
    const View<Index> candidates = rig.put<Index>({7, 1, {1, 4, 1, 0, 4, 6, 6}});
    const SequenceBatch batch{rig.put<Index>(some_windows()),
                              candidates.block(0, 0, options.loss == SequenceLoss::kNce ? 7 : 4, 1)};
    const View<double> losses = rig.blank(4, 1);
    const auto loss = [&] {
      network.score(batch, losses);
      return rig.layers.reduce(Statistic::kSum, losses) / 4;
    };
    loss();
    network.backward(batch);
    using Weights = NextItemNetwork<double>::Weights;
    for (const auto part : {&Weights::filter, &Weights::first, &Weights::second, &Weights::outputs}) {
      const Array<double> gradient = rig.get(network.gradient.*part).values;
      if (part == &Weights::filter && options.memory == MemoryKind::kFofe) {
        EXPECT_EQ(gradient, Array<double>(3, 0));
      } else {
        EXPECT_LT(relative_error(gradient, slopes_of(context(), network.weights.*part, loss)), 1e-7)
            << variant;
      }
    }
  }
}

TEST_P(Sequence, MemoriesAndTheirGradients) {
  const Cells inputs = random_cells(7, 4, 1);
  const Cells pull = random_cells(4, 4, 2);
  const Cells windows = some_windows();
  for (const Offset width : {1, 4}) {
    const Cells filter = random_cells(3, width, 3);
    on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
      const View<T> e = rig.put(inputs);
      const View<T> a = rig.put(filter);
      const View<T> dz = rig.put(pull);
      const View<Index> past = rig.template put<Index>(windows);
      const View<T> z = rig.blank(4, 4);
      const auto loss = [&] {
        rig.layers.remember(e, past, a, z);
        return rig.layers.dot(z, dz);
      };
      loss();
      EXPECT_TRUE(rig.holds(z.row(2), [&](Offset, Offset j) {
        return filter.view()(0, j % width) * inputs.view()(6, j) +
               filter.view()(1, j % width) * inputs.view()(1, j);
      }));
      const View<T> da = rig.blank(3, width);
      const View<T> de = rig.put({7, 4, Array<double>(28, 0)});
      rig.layers.filter_gradient(e, past, dz, da);
      rig.layers.add_input_gradient(a, past, dz, de);
      if constexpr (std::is_same_v<T, double>) {
        EXPECT_LT(relative_error(rig.get(da).values, slopes_of(context(), a, loss)), 1e-8);
        EXPECT_LT(relative_error(rig.get(de).values, slopes_of(context(), e, loss)), 1e-8);
      } else {
        // The loss is linear in each.
        EXPECT_NEAR(rig.layers.dot(da, a), loss(), 1e-5);
        EXPECT_NEAR(rig.layers.dot(de, e), loss(), 1e-5);
      }
    });
  }
}

TEST_P(Sequence, KnownActivationsLossesAndSteps) {
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    const double e = std::numbers::e;
    const Cells extreme{2, 3, {1000, 1001, -1000, -5000, -5000, -5000}};
    View<T> c = rig.put(extreme);
    rig.layers.softmax(c);
    EXPECT_TRUE(rig.holds(c, Cells{2, 3, {1 / (1 + e), e / (1 + e), 0, 1.0 / 3, 1.0 / 3, 1.0 / 3}}));
    const View<T> losses = rig.blank(2, 1);
    rig.layers.cross_entropy(rig.put(extreme), rig.template put<Index>({2, 1, {2, 0}}), losses);
    EXPECT_TRUE(rig.holds(losses, Cells{2, 1, {2000 + std::log(1 + e), std::log(3)}}));
    rig.layers.noise_contrast(rig.put({2, 3, {1, 9, 1002, 9, -999, 2}}), rig.put({1, 3, {1, 1, 2}}), losses);
    EXPECT_TRUE(rig.holds(losses, Cells{2, 1, {std::numbers::ln2 + 1000, 1000 + std::numbers::ln2}}));

    const View<T> x = rig.put({1, 3, {-1000, 0, 1}});
    c = rig.blank(1, 3);
    rig.layers.activate(Activation::kRelu, x, c);
    EXPECT_TRUE(rig.holds(c, Cells{1, 3, {0, 0, 1}}));
    rig.layers.activate(Activation::kSigmoid, x, c);
    EXPECT_TRUE(rig.holds(c, Cells{1, 3, {0, 0.5, e / (1 + e)}}));
    rig.layers.activation_gradient(Activation::kSigmoid, c, rig.put({1, 1, {2}}), c);
    EXPECT_TRUE(rig.holds(c, Cells{1, 3, {0, 0.5, 2 * e / (1 + e) / (1 + e)}}));

    // Under a constant gradient, every step of Adam is as long as the learning rate.
    const View<T> state = rig.put({3, 3, Array<double>(9, 0)});
    for (const Offset number : {1, 2})
      rig.layers.adam({number, 0.25, 0.5, 0.75, 1e-20}, x, state.row(0), state.row(1), state.row(2));
    EXPECT_TRUE(rig.holds(state.row(2), Cells{1, 3, {0.5, 0, -0.5}}));
  });
}

TEST(Events, AreInOrderOfTimeThenOfRowAndWindowsStayWithTheirUser) {
  const Interactions data{Ids::numbered(2),
                          Ids::numbered(9),
                          {{1, 5, 1}, {0, 7, 1}, {1, 3, 1}, {1, 4, 1}, {1, 2, 1}},
                          ValueKind::kNone,
                          {20, 99, 10, 20, 20}};
  const Events events(data, false);
  EXPECT_EQ(events.items, (Array<Index>{7, 3, 5, 4, 2}));
  EXPECT_EQ(Events(data, true).items, (Array<Index>{7, 5, 3, 4, 2}));
  std::array<Index, 3> window{};
  events.recall({3, 2}, window);
  EXPECT_EQ(window, (std::array{5, 3, -1}));
}

TEST_P(Sequence, TrainingRepeatsItselfAndMatchesTheCpu) {
  const Interactions data = generate({"small", 60, 40, 700, {0.6, 30}, {0.6, 50}});
  const Model base = train(cpu_context(), data, {.feedback = Feedback::kImplicit, .factors = 6});
  for (const SequenceLoss loss : {SequenceLoss::kSoftmax, SequenceLoss::kNce}) {
    SequenceOptions options{.loss = loss, .noise_samples = 9, .epochs = 2, .batch = 50, .file_order = true};
    const Model model = train_sequence(context(), base, data, options);
    EXPECT_EQ(model.users.factors, train_sequence(context(), base, data, options).users.factors);
    EXPECT_LT(
        relative_error(all_scores(model), all_scores(train_sequence(cpu_context(), base, data, options))),
        1e-4);
    options.seed = 1;
    EXPECT_NE(model.users.factors, train_sequence(context(), base, data, options).users.factors);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Sequence, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test

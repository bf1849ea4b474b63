#include "query/served.hpp"

#include <Eigen/Core>
#include <numeric>

#include "data/sharding.hpp"

namespace halfstep {

std::span<const float> Served::inverse_norms(Axis axis) const {
  return of(axis).inverse_norms.get([&] {
    const StoredSide& side = model.side(axis);
    const std::span<const float> table = side.factors.all();
    Array<float> inverses(side.rows());
    parallel_for(Offset{side.rows()}, kRowBlock, [&](Offset row) {
      const double norm = Eigen::VectorXf::Map(&table[row * side.width], side.width).cast<double>().norm();
      inverses[row] = norm >= std::numeric_limits<float>::min() ? static_cast<float>(1 / norm) : 0;
    });
    return inverses;
  });
}

const cpu::Sketch* Served::sketch(Axis axis, Offset scans) const {
  // Making it takes about as long as so many scans without it.
  constexpr Offset kPrice = 4;
  if (of(axis).scans.fetch_add(scans) + scans <= kPrice) return nullptr;
  const StoredSide& side = model.side(axis);
  return &of(axis).sketch.get([&] { return cpu::Sketch(side.factors.all(), side.width); });
}

Index Served::warm_items() const {
  return warm_items_.get([&] {
    return model.items.rows() -
           static_cast<Index>(facts().items.features ? std::ranges::count(facts().items.counts, 0) : 0);
  });
}

std::span<const double> Served::gram() const {
  return gram_.get([&] {
    const Offset k = model.items.width;
    const Offset rows = model.items.rows();
    const std::span<const float> table = model.solved_items.all();
    // The parts follow from the shape alone, so the sum does not depend on the threads.
    const Offset part_rows =
        std::max(ceil_div(rows, std::clamp<Offset>((1 << 24) / (k * k), 1, 64)), kRowBlock);
    std::vector<Eigen::MatrixXd> parts(ceil_div(rows, part_rows), Eigen::MatrixXd::Zero(k, k));
    parallel_blocks(rows, part_rows, [&](Offset begin, Offset end) {
      for (Offset first = begin; first < end; first += kRowBlock) {
        Eigen::MatrixXd y =
            Eigen::MatrixXf::Map(&table[first * k], k, std::min(kRowBlock, end - first)).cast<double>();
        for (Offset i = 0; i < y.cols() && facts().items.features; ++i) {
          if (facts().items.counts[first + i] == 0) y.col(i).setZero();
        }
        parts[begin / part_rows].triangularView<Eigen::Lower>() += y * y.transpose();
      }
    });
    Array<double> sum(k * k, 0.0);
    for (const Eigen::MatrixXd& part : parts) Eigen::MatrixXd::Map(sum.data(), k, k) += part;
    return sum;
  });
}

std::span<const Offset> Served::item_counts() const {
  return item_counts_.get(
      [&] { return Popularity::counts_of(*single_rank(), model.all_seen(), model.items.rows()); });
}

const Popularity& Served::popularity() const {
  return popularity_.get([&] { return Popularity(item_counts(), {}); });
}

RowListsView Served::users_by_item() const {
  const auto transposed = [&] {
    const std::span<const Index> seen = model.all_seen();
    const std::span<const Offset> offsets = model.seen_offsets.all();
    Array<Index> owners(seen.size());
    parallel_for(model.users.rows(), kRowBlock, [&](Index user) {
      std::fill(owners.begin() + offsets[user], owners.begin() + offsets[user + 1], user);
    });
    Buckets items(std::ssize(seen), model.items.rows(), [&](Offset i) { return seen[i]; });
    RowLists users{items.offsets(), Array<Index>(seen.size())};
    items.fill([&](Offset i, Offset place) { users.rows[place] = owners[i]; });
    return users;
  };
  return users_by_item_.get(transposed).view();
}

const Side& Served::whole_items() const {
  if (!model.items.factors.mapped()) return facts().items;
  return whole_items_.get([&] {
    const std::span<const float> factors = model.items.factors.all();
    const std::span<const float> bias = model.items.bias.all();
    return Side{facts().items.ids, {factors.begin(), factors.end()}, {bias.begin(), bias.end()}};
  });
}

}  // namespace halfstep

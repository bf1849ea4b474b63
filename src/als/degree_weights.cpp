#include "als/degree_weights.hpp"

#include <map>

#include "base/exact_sum.hpp"
#include "comm/collectives.hpp"

namespace halfstep {

void scale_by_popularity(Side& run, std::span<const Offset> counts, const TrainOptions& options,
                         const Degrees& degrees) {
  if (options.popularity_power == 0) return;
  const Offset factors = options.factors;
  run.unscaled = std::move(run.factors);
  run.factors = Array<float>(run.unscaled.size());
  parallel_for(std::ssize(counts), kRowBlock, [&](Offset row) {
    const double by = degree_to(counts[row], degrees.mean_of_items, options.popularity_power);
    for (Offset i = row * factors; i < (row + 1) * factors; ++i)
      run.factors[i] = static_cast<float>(by * run.unscaled[i]);
  });
}

DegreeWeights::DegreeWeights(Backend& backend, Communicator& ranks, Shards& shards, Use use)
    : backend_(backend),
      ranks_(ranks),
      shards_(shards),
      users_(side_of(shards.users, use)),
      items_(side_of(shards.items, use)),
      plain_largest_(shards.largest_value) {}

DegreeWeights::OfSide DegreeWeights::side_of(Shard& shard, Use use) const {
  struct Bar {
    Offset length;
    Offset rows;
  };
  Array<Bar> own;
  for (Index row = 0; row < shard.layout.own_count(); ++row) {
    const Offset length = shard.offsets[row + 1] - shard.offsets[row];
    if (own.empty() || own.back().length != length) own.push_back({length, 0});
    ++own.back().rows;
  }
  std::map<Offset, Offset, std::greater<>> all;
  for (const Bar& bar : concatenate_on_all(ranks_, std::move(own))) all[bar.length] += bar.rows;

  OfSide side{shard};
  for (Offset end = 0; const auto& [length, rows] : all) {
    side.bars.lengths.push_back(length);
    side.bars.ends.push_back(static_cast<Index>(end += rows));
    if (length > 0) side.bars.mean = static_cast<double>(shards_.entries) / static_cast<double>(end);
  }
  if (use == Use::kAgain) {
    collectively(ranks_, [&] {
      side.plain_values = shard.values.download();
      side.plain_magnitudes = shard.magnitudes;
    });
  }
  return side;
}

template <class Visit>
void DegreeWeights::each_row(OfSide& own, const OfSide& other, bool writes, const Visit& visit) {
  constexpr Offset kPiece = Offset{1} << 22;
  std::vector<double> weights_of_bars;
  weights_of_bars.reserve(other.bars.lengths.size());
  for (const Offset length : other.bars.lengths)
    weights_of_bars.push_back(degree_to(length, other.bars.mean, -other.power));
  const Dealing& dealing = other.shard.layout.dealing();
  const auto weight_of_slot = [&](Index slot) {
    const Index address = dealing.address_of(slot);
    const Index position =
        dealing.position_of(address / dealing.shard_rows(), address % dealing.shard_rows());
    return weights_of_bars[std::ranges::upper_bound(other.bars.ends, position) - other.bars.ends.begin()];
  };

  const Array<Offset>& offsets = own.shard.offsets;
  Array<Index> slots;
  Array<float> values;
  for (Offset first = 0, end = 0; offsets[first] < offsets.back(); first = end) {
    const Offset start = offsets[first];
    end = std::max(std::ranges::upper_bound(offsets, start + kPiece) - offsets.begin() - 1, first + 1);
    slots.resize(offsets[end] - start);
    values.resize(slots.size());
    const std::size_t bytes = values.size() * sizeof(float);
    backend_.download(slots.data(), own.shard.slots.data() + start, bytes);
    own.plain_values.empty() ? backend_.download(values.data(), own.shard.values.data() + start, bytes)
                             : parallel_copy(values.data(), &own.plain_values[start], bytes);
    parallel_for(end - first, std::clamp<Offset>((end - first) / 256, 1, kRowBlock), [&](Offset i) {
      const Offset at = offsets[first + i] - start;
      const Offset length = offsets[first + i + 1] - offsets[first + i];
      const double own_weight = degree_to(length, own.bars.mean, -own.power);
      visit(first + i, std::span(values).subspan(at, length),
            [&](std::size_t entry) { return own_weight * weight_of_slot(slots[at + entry]); });
    });
    if (writes) backend_.upload(own.shard.values.data() + start, values.data(), bytes);
  }
}

double DegreeWeights::scale_that_keeps_mean() {
  Array<double> sums(users_.shard.magnitudes.size(), 0.0);
  each_row(users_, items_, false, [&](Offset row, std::span<float> values, const auto& weight_of) {
    for (std::size_t i = 0; i < values.size(); ++i) sums[row] += std::abs(values[i]) * weight_of(i);
  });
  const auto own =
      parallel_sum<ExactSum<double>>(sums.size(), kEntryBlock, [&](std::size_t row) { return sums[row]; });
  return shards_.mean_magnitude * static_cast<double>(shards_.entries) / sum_values(ranks_, own).value();
}

void DegreeWeights::weigh(double scale) {
  Array<float> largest;
  for (const auto& [own, other] : {std::pair(&users_, &items_), std::pair(&items_, &users_)}) {
    Array<double>& magnitudes = own->shard.magnitudes;
    largest.assign(magnitudes.size() + 1, 0.0F);
    each_row(*own, *other, true, [&](Offset row, std::span<float> values, const auto& weight_of) {
      magnitudes[row] = 0;
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<float>(scale * weight_of(i) * values[i]);
        magnitudes[row] += std::abs(values[i]);
        largest[row] = std::max(largest[row], std::abs(values[i]));
      }
    });
  }
  shards_.largest_value = std::ranges::max(gather_values(ranks_, std::ranges::max(largest)));
}

Degrees DegreeWeights::apply(const TrainOptions& options) {
  if (options.user_power != users_.power || options.item_power != items_.power) {
    users_.power = options.user_power;
    items_.power = options.item_power;
    if (users_.power != 0 || items_.power != 0) {
      scale_ = scale_that_keeps_mean();
      weigh(scale_);
    } else {
      for (OfSide* side : {&users_, &items_}) {
        side->shard.values.upload(side->plain_values);
        side->shard.magnitudes = side->plain_magnitudes;
      }
      shards_.largest_value = plain_largest_;
      scale_ = 1;
    }
  }
  return {users_.bars.mean, items_.bars.mean, scale_};
}

}  // namespace halfstep

#include "als/factors.hpp"

#include "als/moving_rows.hpp"
#include "base/random.hpp"
#include "comm/collectives.hpp"
#include "linalg/shapes.hpp"

namespace halfstep {

void multiply(Backend& backend, const Rows& rows, float by, const Rows& product) {
  const View<float> from{rows.data, rows.count, rows.stride};
  const View<float> to{product.data, rows.count, rows.stride};
  map_cells(backend.matrices<float>(), extent_of(from), cell::Affine<float>{by, 0, 0, from, to});
}

void subtract(Backend& backend, const Rows& a, const Rows& b, const Rows& difference) {
  const auto whole = [](const Rows& rows) { return View<float>{rows.data, rows.count, rows.stride}; };
  map_cells(backend.matrices<float>(), extent_of(whole(a)),
            cell::Add<float>{1, -1, whole(a), whole(b), whole(difference)});
}

Factors::Factors(Backend& backend, const Layout& layout, int factors, bool biased, Home home)
    : backend_(backend),
      layout_(layout),
      biased_(biased),
      factors_(backend, Offset{layout.own_count()} * stride_for(factors), home),
      biases_(backend, biased ? layout.own_count() : 0, home),
      rows_{factors_.data(), layout.own_count(), factors, stride_for(factors)} {
  factors_.zero();
  biases_.zero();
}

void Factors::randomize(Communicator& ranks, const Ids& ids, std::uint64_t key, float size, Draws draws) {
  const auto keys =
      fetch_rows<std::uint64_t>(ranks, layout_, layout_.own_rows(), 1,
                                [&](Index i, std::uint64_t* to) { *to = hash_text(key, ids[i]); });
  collectively(ranks, [&] {
    // From near 0, coordinate descent would pile each row onto its first factors.
    const float norm = draws == Draws::kPositive ? size : 0.1F * size;
    backend_.fill_normal(rows_, keys, norm / std::sqrt(static_cast<float>(rows_.factors)), draws);
  });
}

void Factors::assign(Communicator& ranks, const Ids& ids, const Side& from) {
  const std::vector<Index> sources = ids.rows_in(from.ids);
  const auto copy_to = [&](const Rows& rows, std::span<const float> table) {
    overwrite_shard(backend_, ranks, layout_, rows, [&](Index i) {
      return sources[i] < 0 || table.empty() ? nullptr : &table[Offset{sources[i]} * rows.factors];
    });
  };
  copy_to(rows_, from.solved());
  if (biased_) copy_to(biases(), from.bias);
}

void Factors::clear_from(Index first) {
  if (first >= rows_.count) return;
  backend_.zero(rows_[first], sizeof(float) * (rows_.count - first) * rows_.stride);
  if (biased_) backend_.zero(biases()[first], sizeof(float) * (rows_.count - first));
}

void Factors::scale(float by) { multiply(backend_, rows_, by, rows_); }

void Factors::measure(Communicator& ranks) {
  summary = sum_values(ranks, backend_.summarize({.solved = rows_, .solved_bias = biases_.data()}));
}

Side Factors::collect(Communicator& ranks) const {
  Side run;
  run.factors = collect_run(backend_, ranks, layout_, rows_);
  if (biased_) run.bias = collect_run(backend_, ranks, layout_, biases());
  return run;
}

}  // namespace halfstep

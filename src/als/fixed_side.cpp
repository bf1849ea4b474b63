#include "als/fixed_side.hpp"

#include "base/profiled.hpp"

namespace halfstep {
namespace {

/// An empty table still needs an address for its biases, since that says that there are any.
Offset rows_of_table(Offset rows) { return std::max<Offset>(rows, 1); }

}  // namespace

FixedSide::FixedSide(Backend& backend, Communicator& ranks, Exchange& exchange, const Factors& factors,
                     const TrainOptions& options, const Plan& plan)
    : backend_(backend),
      ranks_(ranks),
      exchange_(exchange),
      factors_(factors),
      plan_(plan),
      storage_(storage_of(options.precision)),
      factor_bytes_(element_bytes(storage_) * factors.rows().stride),
      table_rows_(plan.sharded() ? factors.rows().count : factors.layout().slots()),
      table_(backend, factor_bytes_ * table_rows_, plan.home_of_table(factor_bytes_ * table_rows_)),
      biases_(backend, factors.biased() ? table_rows_ : 0, plan.home_of_table(sizeof(float) * table_rows_)) {
  table_.zero();
  biases_.zero();
  if (options.feedback != Feedback::kImplicit) return;
  gram_.emplace(backend, factors, options.precision);
  const int stride = factors.rows().stride;
  if (options.nonnegative) {
    dense_gram_ = Buffer<float>(backend, Offset{stride + 1} * stride);
    dense_gram_.zero();
  } else {
    basis_.emplace(backend, options.factors, options.precision);
  }
}

Table FixedSide::table() const {
  if (storage_ == Storage::kFloat32) return {table_.data()};
  // A rotation keeps norms, so the largest norm bounds every factor in any basis.
  const int exponent = std::ilogb(std::max(std::sqrt(factors_.summary.largest.squared_norm), 0x1p-60F)) + 1;
  return {table_.data(), storage_,
          std::ldexp(1.0F, exponent - (gram_ ? kImplicitTableExponent : kExplicitTableExponent))};
}

void FixedSide::publish(const Rows& own, const float* basis, const Table& table, const RowRun& run) {
  const auto write_at = [&](Index first) {
    basis != nullptr ? backend_.publish_rotated(own, basis, table, first)
                     : backend_.publish(own, table, first);
  };
  if (plan_.sharded()) return write_at(run.first);
  const Layout& layout = factors_.layout();
  const Chunk& chunk =
      *std::ranges::find_if(layout.chunks(), [&](const Chunk& next) { return next.first <= run.first; });
  write_at(layout.own_slot(chunk) + run.first - chunk.first);
  if (run.completes == nullptr) return;
  const std::size_t bytes = own.stride * element_bytes(table.storage);
  exchange_.start_all_gather(static_cast<std::byte*>(table.data) + layout.first_slot(chunk) * bytes,
                             chunk.size * bytes);
}

void FixedSide::publish(const SolvedRun& solved, const float* basis) {
  publish(solved.factors, basis, table(), solved.run);
  if (factors_.biased())
    publish({solved.biases, solved.factors.count, 1, 1}, nullptr, {biases_.data()}, solved.run);
  sent_unit_ = table().unit;
}

void FixedSide::publish_all(const float* basis) {
  for (const Chunk& chunk : factors_.layout().chunks()) {
    publish({{chunk.first, chunk.own, &chunk},
             factors_.rows().slice(chunk.first, chunk.own),
             factors_.biased() ? factors_.biases()[chunk.first] : nullptr},
            basis);
  }
  exchange_.finish();
}

void FixedSide::add_to_gram(const Rows& solved, const RowSummary& summary) {
  if (gram_ && plan_.rows == Home::kHost) gram_->add_early(solved, summary.largest.factor);
}

FixedView FixedSide::prepare(Lacking lacking, float stretch, std::optional<float> lagging_ridge) {
  const Profiled profiled("prepare");
  const bool sent = sent_unit_ == table().unit;
  const Rows& own = factors_.rows();
  if (basis_) {
    const Gram& gram = gram_.value().total(ranks_);
    if (!lagging_ridge || !basis_->keep(ranks_, gram, *lagging_ridge)) basis_->find(ranks_, gram, lacking);
    if (sent || plan_.rows == Home::kHost) {
      // The rotation reads wide rows several times, which had better not be across the link.
      if (!sent) publish_all(nullptr);
      backend_.rotate_table(table(), {nullptr, table_rows_, own.factors, own.stride}, basis_->into());
    } else {
      publish_all(basis_->into());
    }
    forget();
  } else if (!sent) {
    publish_all(nullptr);
  }
  if (dense_gram_.size() > 0)
    gram_.value().total(ranks_).write_to<float>({dense_gram_.data(), own.stride, own.stride});
  Table shrunk = table();
  if (storage_ == Storage::kFloat16) {
    shrunk.unit /= stretch;
  } else if (stretch != 1) {
    // A table of float32 has no unit.
    const Rows rows{static_cast<float*>(shrunk.data), table_rows_, own.factors, own.stride};
    multiply(backend_, rows, 1 / stretch, rows);
    forget();
  }
  return {shrunk, biases_.data(), factors_.summary.largest.bias, basis_ ? &*basis_ : nullptr,
          dense_gram_.data()};
}

void FixedSide::expect(const Fetches& fetches, Workroom& room) const {
  const auto expect_one = [&](const Fetch& fetch, Offset first_row) {
    const Offset rows = rows_of_table(first_row + fetch.rows());
    room.fetched.expect(backend_, rows * factor_bytes_, rows <= plan_.fetched_rows);
    if (factors_.biased())
      room.fetched_biases.expect(backend_, rows * sizeof(float), rows <= plan_.fetched_rows);
    // The ranks are dealt nearly the same mix of rows, so each sends about as many as it fetches.
    const auto sent = static_cast<Offset>(fetch.sent.size());
    room.outgoing.expect(backend_, sent * row_bytes(), sent <= plan_.fetched_rows + plan_.fetched_rows / 8);
  };
  expect_one(fetches.common, 0);
  for (const Fetch& fetch : fetches.of_batch) expect_one(fetch, fetches.common.rows());
}

void FixedSide::fetch_rows(const FixedView& part, const Fetch& fetch, Offset first_row, Workroom& room) {
  std::byte* outgoing = room.outgoing.take(fetch.sent.size() * row_bytes());
  const auto fetch_array = [&](const void* array, std::size_t row_bytes, const Room& tables) {
    const auto in_bytes = [&](std::vector<Offset> offsets) {
      for (Offset& offset : offsets) offset *= static_cast<Offset>(row_bytes);
      return offsets;
    };
    std::byte* table = tables.take(rows_of_table(first_row + fetch.rows()) * row_bytes);
    // A table that is larger than was planned lies elsewhere than the rows before it.
    if (const std::byte* before = tables.take(rows_of_table(first_row) * row_bytes); before != table)
      backend_.copy(table, before, first_row * row_bytes);
    std::byte* incoming = table + first_row * row_bytes;
    backend_.gather(array, row_bytes, fetch.sent, outgoing);
    exchange_.start_all_to_all({outgoing, in_bytes(fetch.sent_at)}, {incoming, in_bytes(fetch.received_at)});
    backend_.gather(array, row_bytes, fetch.own, incoming + fetch.received_at[ranks_.rank()] * row_bytes);
    outgoing += fetch.sent.size() * row_bytes;
  };
  fetch_array(part.table.data, factor_bytes_, room.fetched);
  if (factors_.biased()) fetch_array(part.bias, sizeof(float), room.fetched_biases);
  exchange_.finish();
}

FixedView FixedSide::fetch(const FixedView& part, const Fetches& fetches, std::size_t batch, Workroom& room) {
  if (batch == 0) fetch_rows(part, fetches.common, 0, room);
  fetch_rows(part, fetches.of_batch[batch], fetches.common.rows(), room);
  const Offset rows = rows_of_table(fetches.common.rows() + fetches.of_batch[batch].rows());
  FixedView view = part;
  view.table.data = room.fetched.take(rows * factor_bytes_);
  if (factors_.biased())
    view.bias = reinterpret_cast<const float*>(room.fetched_biases.take(rows * sizeof(float)));
  return view;
}

}  // namespace halfstep

#include "als/fixed_side.hpp"

namespace halfstep {

FixedSide::FixedSide(Backend& backend, Communicator& ranks, Exchange& exchange, const Factors& factors,
                     Feedback feedback, Precision precision, const Plan& plan)
    : backend_(backend),
      ranks_(ranks),
      exchange_(exchange),
      factors_(factors),
      plan_(plan),
      storage_(storage_of(precision)),
      factor_bytes_(element_bytes(storage_) * factors.rows().stride),
      table_rows_(plan.sharded() ? factors.rows().count : factors.layout().slots()),
      table_(backend, factor_bytes_ * table_rows_, plan.home_of_table(factor_bytes_ * table_rows_)),
      biases_(backend, factors.biased() ? table_rows_ : 0, plan.home_of_table(sizeof(float) * table_rows_)) {
  table_.zero();
  biases_.zero();
  if (feedback == Feedback::kImplicit) basis_.emplace(backend, factors.rows().stride, precision);
}

Table FixedSide::table() const {
  if (storage_ == Storage::kFloat32) return {table_.data()};
  // A rotation keeps norms, so the largest norm bounds every factor in any basis.
  const int exponent = std::ilogb(std::max(std::sqrt(factors_.summary.largest.squared_norm), 0x1p-60F)) + 1;
  return {table_.data(), storage_,
          std::ldexp(1.0F, exponent - (basis_ ? kImplicitTableExponent : kExplicitTableExponent))};
}

void FixedSide::publish(const Rows& own, const Table& table, const RowRun& run) {
  if (plan_.sharded()) return backend_.publish(own, table, run.first);
  const Layout& layout = factors_.layout();
  const Chunk& chunk =
      *std::ranges::find_if(layout.chunks(), [&](const Chunk& next) { return next.first <= run.first; });
  backend_.publish(own, table, layout.own_slot(chunk) + run.first - chunk.first);
  if (run.completes == nullptr) return;
  const std::size_t bytes = own.stride * element_bytes(table.storage);
  exchange_.start_all_gather(static_cast<std::byte*>(table.data) + layout.first_slot(chunk) * bytes,
                             chunk.size * bytes);
}

void FixedSide::publish(const SolvedRun& solved) {
  publish(solved.factors, table(), solved.run);
  if (factors_.biased()) publish({solved.biases, solved.factors.count, 1, 1}, {biases_.data()}, solved.run);
  sent_unit_ = table().unit;
}

void FixedSide::add_to_gram(const Rows& solved, const RowSummary& summary) {
  if (basis_ && plan_.rows == Home::kHost) basis_->add_early(factors_, solved, summary.largest.factor);
}

void FixedSide::forget() {
  sent_unit_.reset();
  if (basis_) basis_->forget();
}

FixedView FixedSide::prepare(Lacking lacking, float stretch) {
  if (sent_unit_ != table().unit) {
    for (const Chunk& chunk : factors_.layout().chunks()) {
      publish({{chunk.first, chunk.own, &chunk},
               factors_.rows().slice(chunk.first, chunk.own),
               factors_.biased() ? factors_.biases()[chunk.first] : nullptr});
    }
    exchange_.finish();
  }
  const Rows& own = factors_.rows();
  if (basis_) {
    // The rows were sent before the basis was known, so it is the table that is turned.
    basis_->find(ranks_, factors_, lacking);
    backend_.rotate_table(table(), {nullptr, table_rows_, own.factors, own.stride}, basis_->into());
    forget();
  }
  Table shrunk = table();
  if (storage_ == Storage::kFloat16) {
    shrunk.unit /= stretch;
  } else if (stretch != 1) {
    // A table of float32 has no unit.
    const Rows rows{static_cast<float*>(shrunk.data), table_rows_, own.factors, own.stride};
    multiply(backend_, rows, 1 / stretch, rows);
    forget();
  }
  return {shrunk, biases_.data(), factors_.summary.largest.bias, basis_ ? &*basis_ : nullptr};
}

void FixedSide::expect(const Fetch& fetch, Workroom& room) const {
  // An empty table still needs an address for its biases, since that says that there are any.
  room.fetched.expect(backend_, std::max<Offset>(fetch.rows(), 1) * row_bytes(),
                      fetch.rows() <= plan_.fetched_rows);
  // The ranks are dealt nearly the same mix of rows, so each sends about as many as it fetches.
  const auto sent = static_cast<Offset>(fetch.sent.size());
  room.outgoing.expect(backend_, sent * row_bytes(), sent <= plan_.fetched_rows + plan_.fetched_rows / 8);
}

void FixedSide::fetch_array(const void* part, std::size_t row_bytes, const Fetch& fetch, std::byte* outgoing,
                            std::byte* compact) {
  const auto in_bytes = [&](std::vector<Offset> offsets) {
    for (Offset& offset : offsets) offset *= static_cast<Offset>(row_bytes);
    return offsets;
  };
  backend_.gather(part, row_bytes, fetch.sent, outgoing);
  exchange_.start_all_to_all({outgoing, in_bytes(fetch.sent_at)}, {compact, in_bytes(fetch.received_at)});
  backend_.gather(part, row_bytes, fetch.own, compact + fetch.received_at[ranks_.rank()] * row_bytes);
}

FixedView FixedSide::fetch(const FixedView& part, const Fetch& fetch, Workroom& room) {
  // Each has the factors of all its rows, and then their biases.
  std::byte* compact = room.fetched.take(std::max<Offset>(fetch.rows(), 1) * row_bytes());
  std::byte* outgoing = room.outgoing.take(fetch.sent.size() * row_bytes());
  FixedView view = part;
  view.table.data = compact;
  fetch_array(part.table.data, factor_bytes_, fetch, outgoing, compact);
  if (factors_.biased()) {
    std::byte* biases = compact + fetch.rows() * factor_bytes_;
    view.bias = reinterpret_cast<const float*>(biases);
    fetch_array(part.bias, sizeof(float), fetch, outgoing + fetch.sent.size() * factor_bytes_, biases);
  }
  exchange_.finish();
  return view;
}

}  // namespace halfstep

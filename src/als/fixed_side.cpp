#include "als/fixed_side.hpp"

namespace halfstep {

FixedSide::FixedSide(Backend& backend, Communicator& ranks, Exchange& exchange, const Factors& factors,
                     Feedback feedback, Precision precision)
    : backend_(backend),
      ranks_(ranks),
      exchange_(exchange),
      factors_(factors),
      storage_(storage_of(precision)),
      table_(backend, element_bytes(storage_) * factors.layout().slots() * factors.rows().stride),
      biases_(backend, factors.biased() ? factors.layout().slots() : 0) {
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

void FixedSide::send(const Rows& own, const Table& table, const Chunk& chunk) {
  const Layout& layout = factors_.layout();
  const std::size_t row_bytes = own.stride * element_bytes(table.storage);
  backend_.publish(own.slice(chunk.first, chunk.own), table, layout.own_slot(chunk));
  exchange_.start_all_gather(static_cast<std::byte*>(table.data) + layout.first_slot(chunk) * row_bytes,
                             chunk.size * row_bytes);
}

void FixedSide::send(const Chunk& chunk) {
  send(factors_.rows(), table(), chunk);
  if (factors_.biased()) send(factors_.biases(), {biases_.data()}, chunk);
  sent_unit_ = table().unit;
}

FixedView FixedSide::prepare() {
  if (sent_unit_ != table().unit) {
    for (const Chunk& chunk : factors_.layout().chunks()) send(chunk);
    exchange_.finish();
  }
  if (basis_) {
    // The rows were sent before the basis was known, so it is the table that is turned.
    basis_->find(ranks_, factors_);
    const Rows& own = factors_.rows();
    backend_.rotate_table(table(), {nullptr, factors_.layout().slots(), own.factors, own.stride},
                          basis_->into());
    forget();
  }
  return {table(), biases_.data(), factors_.summary.largest.bias, basis_ ? &*basis_ : nullptr};
}

}  // namespace halfstep

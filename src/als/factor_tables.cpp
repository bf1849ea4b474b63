#include "als/factor_tables.hpp"

namespace halfstep {

FactorTables::FactorTables(Backend& backend, Communicator& ranks, Exchange& exchange, const Shard& users,
                           const Shard& items, Storage storage, Feedback feedback)
    : backend_(backend), ranks_(ranks), exchange_(exchange), storage_(storage), feedback_(feedback) {
  const std::size_t row_bytes = users.rows.stride * element_bytes(storage);
  for (const Shard* shard : {&users, &items}) {
    const std::size_t side = index_of(shard->axis);
    const Index slots = shard->layout.slots;
    tables_.at(side).reserve(backend, slots * row_bytes);
    tables_.at(side).zero();
    biases_.at(side).reserve(backend, shard->biased ? slots : 0);
    biases_.at(side).zero();
  }
}

Table FactorTables::table_of(const Shard& shard) const {
  const bool implicit = feedback_ == Feedback::kImplicit;
  Table table{tables_.at(index_of(shard.axis)).data(), storage_, 1};
  if (storage_ == Storage::kFloat16) {
    // A rotation keeps norms, so the largest norm bounds every factor in any basis.
    const int exponent = std::ilogb(std::max(std::sqrt(shard.summary.largest.squared_norm), 0x1p-60F)) + 1;
    table.unit = std::ldexp(1.0F, exponent - (implicit ? kImplicitTableExponent : kExplicitTableExponent));
  }
  return table;
}

void FactorTables::send(const Shard& shard, const Rows& rows, const Chunk& chunk) {
  const Offset first = Offset{chunk.first} * ranks_.size();
  const auto exchange = [&](const Rows& own, const Table& table) {
    const std::size_t row_bytes = own.stride * element_bytes(table.storage);
    backend_.publish(own.slice(chunk.first, chunk.own), table,
                     static_cast<Index>(first) + ranks_.rank() * chunk.size);
    exchange_.start_all_gather(static_cast<std::byte*>(table.data) + first * row_bytes,
                               chunk.size * row_bytes);
  };
  exchange(rows, table_of(shard));
  if (shard.biased)
    exchange({shard.bias.data(), rows.count, 1, 1}, {biases_.at(index_of(shard.axis)).data()});
}

void FactorTables::send(const Shard& shard, const Chunk& chunk) {
  send(shard, shard.rows, chunk);
  sent_ = {shard.axis, table_of(shard).unit};
}

Table FactorTables::share(const Shard& shard, const Rows& rows) {
  const Table table = table_of(shard);
  if (std::exchange(sent_, std::nullopt) != std::pair(shard.axis, table.unit)) {
    for (const Chunk& chunk : shard.layout.chunks) send(shard, rows, chunk);
    wait();
  }
  return table;
}

Table FactorTables::share_rotated(const Shard& shard, const float* rotation) {
  const Table arrived = share(shard, shard.rows);
  backend_.rotate_table(arrived, {nullptr, shard.layout.slots, shard.rows.factors, shard.rows.stride},
                        rotation);
  return arrived;
}

}  // namespace halfstep

#include "als/conveyor.hpp"

namespace halfstep {
namespace {

/// Each array of a bay starts at a multiple of this.
constexpr std::size_t kAlignment = 256;
constexpr std::size_t kArrays = 6;

bool travels(const Plan& plan, std::size_t bytes) {
  return plan.rows == Home::kHost && bytes <= plan.batch_bytes;
}

}  // namespace

void Conveyor::expect(Backend& backend, Workroom& room, const Plan& plan, std::size_t batch_bytes) {
  if (!halfstep::travels(plan, batch_bytes)) return;
  for (Workroom::Bay& bay : room.bays) {
    bay.bytes.reserve(backend, batch_bytes + sizeof(Offset) + kArrays * kAlignment);
    if (!bay.copies) bay.copies = backend.make_copy_queue();
  }
}

Conveyor::Conveyor(Workroom& room, const Plan& plan, std::vector<BatchArrays> batches)
    : room_(room), plan_(plan), at_home_(batches), at_work_(std::move(batches)) {
  for (std::size_t batch = 0; batch < Workroom::kBays; ++batch) send_for(batch);
}

bool Conveyor::travels(std::size_t batch) const {
  const BatchArrays& own = at_home_[batch];
  return halfstep::travels(plan_, batch_bytes(own.entries, own.rows, own.stride));
}

void Conveyor::send_for(std::size_t batch) {
  if (batch >= at_home_.size() || !travels(batch)) return;
  Workroom::Bay& bay = bay_of(batch);
  bay.copies->follow_device();
  std::byte* next = bay.bytes.data();
  const auto bring = [&]<class T>(T*& array, Offset count, Offset unread = 0) {
    if (array == nullptr) return;
    bay.copies->copy(next, array, (count - unread) * sizeof(T));
    array = reinterpret_cast<T*>(next);
    next += round_up(count * sizeof(T), kAlignment);
  };
  BatchArrays& own = at_work_[batch];
  bring(own.offsets, own.rows + 1);
  bring(own.terms, own.rows);
  bring(own.columns, own.entries);
  bring(own.values, own.entries);
  bring(own.factors, Offset{own.rows} * own.stride, Offset{own.rows - own.started_rows} * own.stride);
  bring(own.biases, own.rows);
}

const BatchArrays& Conveyor::arrive(std::size_t batch) {
  if (travels(batch)) bay_of(batch).copies->lead_device();
  return at_work_[batch];
}

void Conveyor::leave(std::size_t batch) {
  if (travels(batch)) {
    CopyQueue& copies = *bay_of(batch).copies;
    const BatchArrays& solved = at_work_[batch];
    copies.follow_device();
    copies.copy(at_home_[batch].factors, solved.factors, sizeof(float) * solved.rows * solved.stride);
    if (solved.biases != nullptr)
      copies.copy(at_home_[batch].biases, solved.biases, sizeof(float) * solved.rows);
  }
  send_for(batch + Workroom::kBays);
}

void Conveyor::finish() {
  for (const Workroom::Bay& bay : room_.bays) {
    if (bay.copies) bay.copies->lead_device();
  }
}

}  // namespace halfstep

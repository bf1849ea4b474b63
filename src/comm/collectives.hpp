#pragma once

// Typed operations on top of the communicator seam.

#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"
#include "halfstep/error.hpp"

namespace halfstep {

/// Every rank's value, in rank order.
template <class T>
std::vector<T> gather_values(Communicator& ranks, const T& mine) {
  std::vector<T> all(ranks.size(), mine);
  ranks.all_gather(all.data(), sizeof(T));
  return all;
}

/// The sum over ranks. For a result that is the same on any number of them, T must not round: see ExactSum.
template <class T>
T sum_values(Communicator& ranks, const T& mine) {
  static_assert(!std::is_floating_point_v<T>);
  T total{};
  for (const T& part : gather_values(ranks, mine)) total += part;
  return total;
}

inline bool any_rank(Communicator& ranks, bool mine) { return sum_values(ranks, mine ? 1 : 0) > 0; }

/// "rank 1 on hostb": this rank, for a message about what only it may see. It does not communicate.
std::string rank_and_host(const Communicator& ranks);

std::string broadcast_text(Communicator& ranks, std::string_view mine, int root);

/// Sends elements [offsets[r], offsets[r + 1]) to rank r. Returns what arrives, in the order of its senders.
/// `arrived_at`, if given, gets the same kind of offsets for that.
template <class T>
Array<T> exchange(Communicator& ranks, Array<T> sent, std::span<const Offset> offsets,
                  std::vector<Offset>* arrived_at = nullptr) {
  if (arrived_at != nullptr) *arrived_at = {0, std::ssize(sent)};
  if (ranks.size() == 1) return sent;
  const auto count = static_cast<std::size_t>(ranks.size());
  std::vector<Offset> sent_at(count + 1);
  std::vector<Offset> sizes(count);
  std::vector<Offset> size_at(count + 1);
  for (std::size_t rank = 0; rank < count; ++rank) {
    sizes[rank] = (offsets[rank + 1] - offsets[rank]) * Offset{sizeof(T)};
    sent_at[rank + 1] = sent_at[rank] + sizes[rank];
    size_at[rank + 1] = size_at[rank] + Offset{sizeof(Offset)};
  }
  std::vector<Offset> received_at(count + 1);
  ranks.all_to_all({std::as_bytes(std::span(sizes)).data(), size_at},
                   {std::as_writable_bytes(std::span(received_at).subspan(1)).data(), size_at});
  std::partial_sum(received_at.begin(), received_at.end(), received_at.begin());
  Array<T> received(received_at.back() / sizeof(T));
  ranks.all_to_all({std::as_bytes(std::span(sent)).data(), sent_at},
                   {std::as_writable_bytes(std::span(received)).data(), received_at});
  for (Offset& at : received_at) at /= Offset{sizeof(T)};
  if (arrived_at != nullptr) *arrived_at = std::move(received_at);
  return received;
}

/// Rank 0 gets every rank's elements, in rank order, and the others get none.
template <class T>
Array<T> concatenate_on_first(Communicator& ranks, Array<T> mine) {
  std::vector<Offset> offsets(ranks.size() + 1, static_cast<Offset>(mine.size()));
  offsets[0] = 0;
  return exchange(ranks, std::move(mine), offsets);
}

/// Every rank gets them.
template <class T>
Array<T> concatenate_on_all(Communicator& ranks, Array<T> mine) {
  const std::size_t size = sum_values(ranks, mine.size());
  Array<T> all = concatenate_on_first(ranks, std::move(mine));
  all.resize(size);
  ranks.broadcast(std::as_writable_bytes(std::span(all)), 0);
  return all;
}

/// Marks an error that every rank throws at the same point,
/// so that the job can end in order with one message.
struct OnEveryRank {};

template <class Base>
struct Agreed final : Base, OnEveryRank {
  using Base::Base;
};

/// Runs `step`, which must not communicate.
/// If it throws on any rank, every rank throws the first one's error.
void collectively(Communicator& ranks, const std::function<void()>& step);

/// Returns step(), which works on a single rank of its own. The caller may be one rank of several, and the
/// others have not agreed to its errors.
template <class Step>
auto with_own_errors(const Step& step) try {
  return step();
} catch (const Damaged& error) {
  throw Damaged(error.what());
} catch (const InputError& error) {
  throw InputError(error.what());
}

/// collectively() for a step that rank 0 takes alone.
inline void on_first_rank(Communicator& ranks, const std::function<void()>& step) {
  collectively(ranks, [&] {
    if (ranks.rank() == 0) step();
  });
}

}  // namespace halfstep

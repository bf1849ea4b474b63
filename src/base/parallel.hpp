#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <vector>

#include "base/portable.hpp"
#include "halfstep/array.hpp"
#include "halfstep/interruption.hpp"

namespace halfstep {

/// Sets the calling thread's number of OpenMP threads for a scope. 0 leaves it as it is.
class ThreadScope {
 public:
  explicit ThreadScope(int threads) {
    if (threads > 0) omp_set_num_threads(threads);
  }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

/// Calls body(begin, end) on blocks of `block` indices that cover [0, count), on all threads.
/// If bodies throw, the exception of the earliest block is rethrown, as a plain loop would have it.
/// So is that of the calling thread's Interruption.
template <class Body>
void parallel_blocks(Offset count, Offset block, const Body& body) {
  std::atomic<Offset> failed_at = count;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) if (count > block)
  for (Offset begin = 0; begin < count; begin += block) {
    try {
      Interruption::poll();
      if (begin < failed_at) body(begin, std::min(begin + block, count));
    } catch (...) {
#pragma omp critical(halfstep_failure)
      if (begin < failed_at) {
        failed_at = begin;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// Block sizes for loops whose steps are as light as one entry, or as one row.
inline constexpr Offset kEntryBlock = 1 << 16;
inline constexpr Offset kRowBlock = 256;

template <class Count, class Body>
void parallel_for(Count count, Offset block, const Body& body) {
  parallel_blocks(static_cast<Offset>(count), block, [&](Offset begin, Offset end) {
    for (Offset i = begin; i < end; ++i) body(static_cast<Count>(i));
  });
}

inline void parallel_copy(void* to, const void* from, std::size_t bytes) {
  parallel_blocks(static_cast<Offset>(bytes), Offset{1} << 20, [&](Offset begin, Offset end) {
    std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin, end - begin);
  });
}

inline void parallel_zero(void* data, std::size_t bytes) {
  parallel_blocks(static_cast<Offset>(bytes), Offset{1} << 20, [&](Offset begin, Offset end) {
    std::memset(static_cast<char*>(data) + begin, 0, end - begin);
  });
}

/// The sum of term(i) over [0, count), in an order that does not depend on the number of threads.
template <class Sum, class Count, class Term>
Sum parallel_sum(Count count, Offset block, const Term& term) {
  std::vector<Sum> parts(ceil_div(static_cast<Offset>(count), block));
  parallel_blocks(static_cast<Offset>(count), block, [&](Offset begin, Offset end) {
    Sum part{};
    for (Offset i = begin; i < end; ++i) part += term(static_cast<Count>(i));
    parts[begin / block] = part;
  });
  Sum total{};
  for (const Sum& part : parts) total += part;
  return total;
}

}  // namespace halfstep

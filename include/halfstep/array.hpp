#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace halfstep {

/// The row of a user or an item.
using Index = std::int32_t;
/// A position among entries or in a table of factors.
using Offset = std::int64_t;

namespace detail {

void* allocate_host(std::size_t bytes);
void free_host(void* memory) noexcept;

/// Leaves new elements unwritten, so that the threads that fill an array also take its page faults.
template <class T>
struct UnfilledAllocator {
  using value_type = T;

  UnfilledAllocator() = default;
  template <class U>
  explicit UnfilledAllocator(const UnfilledAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_host(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { free_host(memory); }
  void construct(T* /*place*/) noexcept {}
  bool operator==(const UnfilledAllocator&) const = default;
};

}  // namespace detail

/// A vector of plain data. `Array<T>(n)` and `resize(n)` leave the elements unset;
/// `Array<T>(n, T{})` zeroes them.
template <class T>
using Array = std::vector<T, detail::UnfilledAllocator<T>>;

}  // namespace halfstep

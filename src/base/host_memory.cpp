#include "base/host_memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <mutex>
#include <new>

#include "base/portable.hpp"
#include "halfstep/array.hpp"

namespace halfstep {

void return_freed_memory() {
  // Where jemalloc or a sanitizer has taken malloc's place, this is the first call of glibc's own allocator,
  // which then sets itself up without a lock.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  malloc_trim(0);
}

}  // namespace halfstep

namespace halfstep::detail {

// Large arrays ask for huge pages: loading is otherwise bound by page faults, and gathering by TLB misses.
void* allocate_host(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool large = bytes >= 2 * kHugePage;
  const std::size_t alignment = large ? kHugePage : kCacheLine;
  const std::size_t size = round_up(bytes + 1, alignment);
  void* memory = std::aligned_alloc(alignment, size);
  if (memory == nullptr) throw std::bad_alloc();
  if (large) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void free_host(void* memory) noexcept { std::free(memory); }

}  // namespace halfstep::detail

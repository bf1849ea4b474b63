#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace halfstep {

/// A zeroed std::string or std::vector, for where an interface rules out Array. One thread zeroes it, and on
/// small pages would spend several times as long on their faults.
template <class Container>
Container on_huge_pages(std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  Container container;
  container.reserve(size);
  void* start = container.data();
  std::size_t bytes = size * sizeof(typename Container::value_type);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
  container.resize(size);
  return container;
}

}  // namespace halfstep

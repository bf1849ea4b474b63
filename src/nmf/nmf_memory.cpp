#include "nmf/nmf_memory.hpp"

#include <fmt/format.h>

#include "context/memory_room.hpp"

namespace halfstep {

template <class T>
void check_nmf_room(Context& context, const NmfSize& size, const NmfOptions& options, Named named) {
  const auto rows = static_cast<double>(size.rows);
  const auto columns = static_cast<double>(size.columns);
  const auto entries = static_cast<double>(size.entries.value_or(0));
  const double lines = rows + columns;
  const double x = size.entries ? entries * (sizeof(T) + sizeof(Index)) + lines / 2 * sizeof(Offset)
                                : rows * columns * sizeof(T);
  // The device has a sparse X's transpose too, which the host makes.
  const double transpose = size.entries ? x : 0;
  // A short id with its end, its count of entries and its offset; and the values as they were merged.
  const double ratings = named == Named::kYes ? 28 * lines + entries * sizeof(float) : 0;
  const auto workspace = static_cast<double>(nmf_workspace_bytes<T>(context, size, options));
  const double result = lines * options.factors * sizeof(T);
  check_room(context, fmt::format("NMF of {} x {} with {} factors", size.rows, size.columns, options.factors),
             {{x + transpose, ratings + x + transpose}, {x + transpose + workspace, ratings + x + result}});
}

template void check_nmf_room<float>(Context&, const NmfSize&, const NmfOptions&, Named);
template void check_nmf_room<double>(Context&, const NmfSize&, const NmfOptions&, Named);

}  // namespace halfstep

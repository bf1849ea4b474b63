// The generic map and reduce. Work is cut by the shape alone, so the number of threads changes no byte.

#include <numeric>

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/linalg/matrix_kernels.hpp"

namespace halfstep::cpu {
namespace {

constexpr Offset kBlockCells = 1 << 14;
/// A cell of a single column stands for a row, and may be as much work.
Offset block_of(Extent extent) { return extent.columns == 1 ? kRowBlock : kBlockCells; }

/// Calls visit(i, j) for the cells [begin, end), counted along the rows.
/// It takes a copy, which no store can change.
template <class Visit>
void each_cell(Offset columns, Offset begin, Offset end, Visit visit) {
  for (Offset i = begin / columns; i * columns < end; ++i) {
    const Offset last = std::min(columns, end - i * columns);
    for (Offset j = std::max<Offset>(0, begin - i * columns); j < last; ++j) visit(i, j);
  }
}

template <class Function>
Tally fold_cells(Offset columns, Offset begin, Offset end, const Function& function) {
  Tally tally = empty_tally<Function::kFold>();
  each_cell(columns, begin, end, [&tally, function](Offset i, Offset j) {
    tally = folded<Function::kFold>(tally, function(i, j));
  });
  return tally;
}

template <class Function, class T>
void reduce_lines(Lines lines, const Function& function, const TallyOutput<T>& output) {
  const auto [rows, columns] = lines.extent;
  if (lines.each == Each::kRow) {
    return parallel_for(rows, ceil_div(kBlockCells, lines.length()), [&, width = columns](Offset i) {
      output.store(i, fold_cells(width, i * width, (i + 1) * width, function));
    });
  }
  constexpr Offset kStrip = 32;
  parallel_blocks(columns, kStrip, [&, height = rows](Offset begin, Offset end) {
    std::array<Tally, kStrip> tallies;
    tallies.fill(empty_tally<Function::kFold>());
    for (Offset i = 0; i < height; ++i) {
      for (Offset j = begin; j < end; ++j)
        tallies[j - begin] = folded<Function::kFold>(tallies[j - begin], function(i, j));
    }
    for (Offset j = begin; j < end; ++j) output.store(j, tallies[j - begin]);
  });
}

}  // namespace

template <class T>
void CpuMatrixKernels<T>::map(Extent extent, const Mapper<T>& mapper) {
  parallel_blocks(extent.rows * extent.columns, block_of(extent), [&](Offset begin, Offset end) {
    std::visit([&](const auto& function) { each_cell(extent.columns, begin, end, function); }, mapper);
  });
}

template <class T>
Tally CpuMatrixKernels<T>::total(Extent extent, const Reducer<T>& reducer) {
  constexpr Offset kMostParts = 256;
  const Offset cells = extent.rows * extent.columns;
  const Offset block = std::max(block_of(extent), ceil_div(cells, kMostParts));
  std::array<Tally, kMostParts> parts;
  parallel_blocks(cells, block, [&](Offset begin, Offset end) {
    parts[begin / block] = std::visit(
        [&](const auto& function) { return fold_cells(extent.columns, begin, end, function); }, reducer);
  });
  const auto fold =
      std::visit([]<class Function>(const Function&) { return &folded<Function::kFold>; }, reducer);
  return std::accumulate(parts.begin() + 1, parts.begin() + ceil_div(cells, block), parts[0], fold);
}

template <class T>
void CpuMatrixKernels<T>::reduce(Lines lines, const Reducer<T>& reducer, const TallyOutput<T>& output) {
  std::visit([&](const auto& function) { reduce_lines(lines, function, output); }, reducer);
}

template <class T>
void CpuMatrixKernels<T>::sort(const std::uint64_t* keys, Offset count, std::uint64_t* sorted) {
  std::sort(sorted, std::copy_n(keys, count, sorted));
}

BackendMatrices CpuBackend::make_matrix_kernels() {
  return {std::make_shared<CpuMatrixKernels<float>>(), std::make_shared<CpuMatrixKernels<double>>()};
}

}  // namespace halfstep::cpu

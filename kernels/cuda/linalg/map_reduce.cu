// The generic map and reduce, compiled once for each function of device/matrix_kernels.hpp.

#include <bit>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/linalg/matrix_kernels.hpp"
#include "kernels/cuda/linalg/sort.hpp"

namespace halfstep::cuda {
namespace {

constexpr int kThreads = 256;
/// Lines are cut into pieces until there are about this many blocks. It is no property of the GPU, so that
/// every GPU sums in the same order.
constexpr Offset kWantedBlocks = 1024;
constexpr Offset kMostTallies = kWantedBlocks * kWarpSize;
static_assert(2 * (kMostTallies + 1) * sizeof(Tally) == kMatrixLayerBytes);

/// A thread a cell.
template <class Function>
__global__ void map_cells(Extent extent, const __grid_constant__ Function function) {
  const Offset cell = global_thread();
  if (cell < extent.rows * extent.columns) function(cell / extent.columns, cell % extent.columns);
}

/// A block folds one piece of each of `group` lines, with kThreads / group threads a line. Neighbouring
/// threads take neighbouring cells of a row, whichever way the lines run.
struct FoldPlan {
  Lines lines;
  int group;
  Offset pieces;

  explicit FoldPlan(Lines own) : lines(own) {
    const auto up_to = [](Offset count, Offset most) {
      return static_cast<int>(std::bit_ceil<std::uint64_t>(std::min(count, most)));
    };
    group = lines.each == Each::kColumn ? up_to(lines.count(), kWarpSize)
                                        : kThreads / up_to(lines.length(), kThreads);
    // A cell of a single column stands for a row, and may be as much work.
    const Offset least_turns = lines.extent.columns == 1 ? 1 : 8;
    pieces = std::max<Offset>(
        1, std::min(kWantedBlocks / groups(), lines.length() * group / kThreads / least_turns));
  }
  [[nodiscard]] Offset groups() const { return ceil_div<Offset>(lines.count(), group); }
};

/// Calls output.store(line * pieces + piece, tally).
template <class Function, class Output>
__global__ __launch_bounds__(kThreads) void fold_lines(FoldPlan plan,
                                                       const __grid_constant__ Function function,
                                                       Output output) {
  __shared__ Tally tallies[kThreads];
  const Lines lines = plan.lines;
  const int team = kThreads / plan.group;
  const bool down = lines.each == Each::kColumn;
  const int member = down ? thread_index() / plan.group : thread_index() % team;
  const Offset line =
      blockIdx.x / plan.pieces * plan.group + (down ? thread_index() % plan.group : thread_index() / team);
  const Offset piece = blockIdx.x % plan.pieces;

  Tally tally = empty_tally<Function::kFold>();
  const Offset length = line < lines.count() ? lines.length() : 0;
  for (Offset at = piece * team + member; at < length; at += plan.pieces * team) {
    const Offset i = down ? at : lines.each == Each::kRow ? line : at / lines.extent.columns;
    const Offset j = down ? line : lines.each == Each::kRow ? at : at - i * lines.extent.columns;
    tally = folded<Function::kFold>(tally, function(i, j));
  }
  for (int half = team / 2; half > 0; half /= 2) {
    if (member >= half && member < 2 * half) tallies[thread_index()] = tally;
    __syncthreads();
    if (member < half)
      tally = folded<Function::kFold>(tally, tallies[thread_index() + half * (down ? plan.group : 1)]);
  }
  if (member == 0 && length > 0) output.store(line * plan.pieces + piece, tally);
}

/// Where the tallies of a fold go: as they are into `raw` if that is set.
template <class T>
struct Destination {
  Tally* raw;
  TallyOutput<T> output;

  __device__ void store(Offset place, const Tally& tally) const {
    if (raw != nullptr) {
      raw[place] = tally;
    } else {
      output.store(place, tally);
    }
  }
};

template <Fold kHow>
struct Pieces {
  static constexpr Fold kFold = kHow;
  View<Tally> tallies;

  __device__ Tally operator()(Offset i, Offset j) const { return tallies(i, j); }
};

template <class Function, class T>
void fold(Lines lines, const Function& function, const Destination<T>& destination, Tally* scratch,
          cudaStream_t stream) {
  const auto run = [&]<class Own>(const FoldPlan& plan, const Own& own, const Destination<T>& to) {
    launch("reducing a matrix", fold_lines<Own, Destination<T>>, {plan.groups() * plan.pieces, kThreads},
           stream, plan, own, to);
  };
  const FoldPlan first(lines);
  if (first.pieces == 1) return run(first, function, destination);
  run(first, function, {scratch, {}});
  FoldPlan second({{lines.count(), first.pieces}, Each::kRow});
  second.pieces = 1;
  run(second, Pieces<Function::kFold>{{scratch, lines.count(), first.pieces}}, destination);
}

}  // namespace

template <class T>
CudaMatrixKernels<T>::CudaMatrixKernels(CudaBackend& gpu) : gpu_(gpu), tallies_(gpu, kMostTallies + 1) {}

template <class T>
void CudaMatrixKernels<T>::map(Extent extent, const Mapper<T>& mapper) {
  std::visit(
      [&]<class Function>(const Function& function) {
        launch("mapping a matrix", map_cells<Function>, Grid::covering(extent.rows * extent.columns),
               gpu_.queue(), extent, function);
      },
      mapper);
}

template <class T>
Tally CudaMatrixKernels<T>::total(Extent extent, const Reducer<T>& reducer) {
  const Destination<T> last{tallies_.data() + kMostTallies, {}};
  std::visit(
      [&](const auto& function) {
        fold({extent, Each::kWhole}, function, last, tallies_.data(), gpu_.queue());
      },
      reducer);
  Tally result{};
  gpu_.download(&result, last.raw, sizeof(result));
  return result;
}

template <class T>
void CudaMatrixKernels<T>::reduce(Lines lines, const Reducer<T>& reducer, const TallyOutput<T>& output) {
  std::visit(
      [&](const auto& function) {
        fold(lines, function, Destination<T>{nullptr, output}, tallies_.data(), gpu_.queue());
      },
      reducer);
}

template <class T>
void CudaMatrixKernels<T>::sort(const std::uint64_t* keys, Offset count, std::uint64_t* sorted) {
  sort_keys(keys, count, sorted, gpu_.scratch<std::byte>(sorting_workspace_bytes(count)), gpu_.queue());
}

// Member by member: nvcc would take the whole class to include what later files of the folder define.
template CudaMatrixKernels<float>::CudaMatrixKernels(CudaBackend&);
template CudaMatrixKernels<double>::CudaMatrixKernels(CudaBackend&);
template void CudaMatrixKernels<float>::map(Extent, const Mapper<float>&);
template void CudaMatrixKernels<double>::map(Extent, const Mapper<double>&);
template Tally CudaMatrixKernels<float>::total(Extent, const Reducer<float>&);
template Tally CudaMatrixKernels<double>::total(Extent, const Reducer<double>&);
template void CudaMatrixKernels<float>::reduce(Lines, const Reducer<float>&, const TallyOutput<float>&);
template void CudaMatrixKernels<double>::reduce(Lines, const Reducer<double>&, const TallyOutput<double>&);
template void CudaMatrixKernels<float>::sort(const std::uint64_t*, Offset, std::uint64_t*);
template void CudaMatrixKernels<double>::sort(const std::uint64_t*, Offset, std::uint64_t*);

BackendMatrices CudaBackend::make_matrix_kernels() {
  return {std::make_shared<CudaMatrixKernels<float>>(*this),
          std::make_shared<CudaMatrixKernels<double>>(*this)};
}

}  // namespace halfstep::cuda

#include <cusparse.h>

#include <numeric>

#include "base/stopwatch.hpp"
#include "halfstep/error.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/warp.cuh"
#include "unfused.hpp"

namespace halfstep::bench {
namespace {

using namespace cuda;  // NOLINT(google-build-using-namespace)

void check_sparse(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Error(cusparseGetErrorString(status));
}

template <class Body>
__global__ void each_index(Offset count, Body body) {
  if (global_thread() < count) body(global_thread());
}

__device__ float row_dot(const Rows& a, const Rows& b, Offset row) {
  float sum = 0;
  for (int i = lane_index(); i < a.stride; i += kWarpSize) sum += a[row][i] * b[row][i];
  return lane_sum(sum);
}

/// One side. A row holds its factors and then its bias; while the side is fixed, a 1 takes the bias's place.
struct SideState {
  Csr matrix;
  Buffer<Index> narrow_offsets;
  Buffer<RowTerms> terms;
  Buffer<float> storage;
  Rows rows;
};

struct CgVectors {
  Rows x, r, p, ap;
  const RowTerms* terms;
};

/// A warp a row. On entry r is b, and ap is A x without the ridge.
__global__ void begin_cg(CgVectors v) {
  const Offset row = global_thread() / kWarpSize;
  for (int i = lane_index(); row < v.x.count && i < v.x.stride; i += kWarpSize) {
    v.p[row][i] = v.r[row][i] -= v.ap[row][i] + v.terms[row].ridge * v.x[row][i];
  }
}

__global__ void step_cg(CgVectors v) {
  const Offset row = global_thread() / kWarpSize;
  if (row >= v.x.count) return;
  for (int i = lane_index(); i < v.x.stride; i += kWarpSize) v.ap[row][i] += v.terms[row].ridge * v.p[row][i];
  const float rr = row_dot(v.r, v.r, row);
  const float curvature = row_dot(v.p, v.ap, row);
  if (!(rr > 1e-30F && curvature > 0)) return;
  for (int i = lane_index(); i < v.x.stride; i += kWarpSize) {
    v.x[row][i] += rr / curvature * v.p[row][i];
    v.r[row][i] -= rr / curvature * v.ap[row][i];
  }
  const float beta = row_dot(v.r, v.r, row) / rr;
  for (int i = lane_index(); i < v.x.stride; i += kWarpSize) v.p[row][i] = v.r[row][i] + beta * v.p[row][i];
}

/// A warp a user: squared errors, less what the Gram term counts for the same cells.
__global__ void entry_losses(RowProblem problem, Rows items, int factors, double* losses) {
  const Offset user = global_thread() / kWarpSize;
  if (user >= problem.solved.count) return;
  double loss = 0;
  for (Offset entry = problem.entries.offsets[user]; entry < problem.entries.offsets[user + 1]; ++entry) {
    const float* y = items[problem.entries.columns[entry]];
    double score = 0;
    for (int i = lane_index(); i < factors; i += kWarpSize) score += double{problem.solved[user][i]} * y[i];
    score = lane_sum(score) + (items.factors > factors ? problem.solved[user][factors] + y[factors] : 0);
    const EntryTerms terms = problem.terms_of(entry);
    loss += terms.weight * score * score - 2.0 * terms.target * score + terms.constant;
  }
  if (lane_index() == 0) losses[user] = loss;
}

__global__ void ridge_losses(Rows rows, const RowTerms* terms, double* losses) {
  const Offset row = global_thread() / kWarpSize;
  if (row >= rows.count) return;
  const double loss = double{terms[row].ridge} * row_dot(rows, rows, row);
  if (lane_index() == 0) losses[row] = loss;
}

/// Eight lanes an entry, and eight entries in flight for each.
__global__ void gather_only(const Index* columns, Offset count, const uint4* table, int stride_chunks,
                            int chunks, unsigned* sink) {
  const Offset first = global_thread() / 8 * 8;
  unsigned bits = 0;
  for (int chunk = thread_index() % 8; first + 8 <= count && chunk < chunks; chunk += 8) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const uint4 y = __ldcg(table + Offset{columns[first + i]} * stride_chunks + chunk);
      bits ^= y.x ^ y.y ^ y.z ^ y.w;
    }
  }
  if (bits == 1) *sink = bits;
}

}  // namespace

struct UnfusedAls::State {
  CudaBackend& gpu;
  Objective objective;
  int factors;
  Owned<cusparseHandle_t, cusparseDestroy> sparse;
  SideState users, items;
  Buffer<float> cells, fixed_copy, fixed_bias, gram, r, p, ap, workspace;

  template <class Body>
  void each(Offset count, const Body& body) {
    launch("running the baseline", each_index<Body>, Grid::covering(count), gpu.queue(), count, body);
  }

  template <class Kernel, class... Arguments>
  void each_row(Kernel kernel, Index rows, const Arguments&... arguments) {
    launch("running the baseline", kernel, Grid::covering(Offset{rows} * kWarpSize), gpu.queue(),
           arguments...);
  }

  void wait() const { check(cudaStreamSynchronize(gpu.queue()), "running the baseline"); }

  /// cuBLAS is column-major, so it sees rows as a stride x count matrix. Runs of rows are added in float64.
  std::vector<double> gram_of(const Rows& rows) {
    constexpr Index kRun = 1 << 18;
    std::vector<double> total(static_cast<std::size_t>(factors) * factors);
    const Buffer<float> part(gpu, total.size());
    for (Index first = 0; first < rows.count; first += kRun) {
      check_blas(cublasSgemm(gpu.blas(), CUBLAS_OP_N, CUBLAS_OP_T, factors, factors,
                             std::min(kRun, rows.count - first), &kOne, rows[first], rows.stride, rows[first],
                             rows.stride, &kZero, part.data(), factors),
                 "forming a Gram matrix");
      std::ranges::transform(total, part.download(), total.begin(), std::plus());
    }
    return total;
  }

  void times_gram(const Rows& rows, const Rows& product) {
    check_blas(
        cublasSgemm(gpu.blas(), CUBLAS_OP_N, CUBLAS_OP_N, factors, rows.count, factors, &kOne, gram.data(),
                    factors, rows.data, rows.stride, &kZero, product.data, product.stride),
        "multiplying by a Gram matrix");
  }

  void build(SideState& side, std::span<const Entry> entries, const CsrShape& shape) {
    side.matrix = gpu.compress(entries, shape);
    const Array<Offset> offsets = side.matrix.offsets.download();
    side.narrow_offsets = Buffer<Index>(gpu, std::vector<Index>(offsets.begin(), offsets.end()));
    const Array<double> magnitudes = gpu.row_magnitudes(side.matrix.view());
    std::vector<RowTerms> terms(shape.rows);
    for (Index row = 0; row < shape.rows; ++row) {
      terms[row] = objective.row_terms(offsets[row + 1] - offsets[row], magnitudes[row], shape.columns);
    }
    side.terms = Buffer<RowTerms>(gpu, terms);
    const int width = factors + (objective.biased ? 1 : 0);
    side.rows = {nullptr, shape.rows, width, round_up(width, 4)};
    side.rows.data = side.storage.reserve(gpu, side.rows.elements());
  }

  [[nodiscard]] RowProblem problem_of(const SideState& solved) const {
    RowProblem problem;
    problem.entries = solved.matrix.view();
    problem.confidence_of = objective.weighting();
    problem.spectrum = objective.implicit() ? gram.data() : nullptr;  // only marks the feedback
    problem.solved = solved.rows;
    return problem;
  }

  Rows like(const Rows& rows, Buffer<float>& storage) {
    return {storage.reserve(gpu, rows.elements()), rows.count, rows.factors, rows.stride};
  }

  static auto describe(const Rows& rows) {
    cusparseDnMatDescr_t dense = nullptr;
    check_sparse(cusparseCreateDnMat(&dense, rows.count, rows.stride, rows.stride, rows.data, CUDA_R_32F,
                                     CUSPARSE_ORDER_ROW));
    return Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat>(dense);
  }

  /// out = cells fixed + beta out
  void spread(cusparseSpMatDescr_t pattern, const Rows& fixed, float beta, const Rows& out) {
    const auto call = [&](auto function, auto last) {
      check_sparse(function(sparse.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,
                            &kOne, pattern, describe(fixed).get(), &beta, describe(out).get(), CUDA_R_32F,
                            CUSPARSE_SPMM_CSR_ALG2, last));
    };
    std::size_t bytes = 0;
    call(cusparseSpMM_bufferSize, &bytes);
    call(cusparseSpMM, workspace.reserve(gpu, bytes / sizeof(float) + 1));
  }

  /// cells = v fixed', at the entries
  void sample(cusparseSpMatDescr_t pattern, const Rows& v, const Rows& fixed) {
    const auto call = [&](auto function, auto last) {
      check_sparse(function(sparse.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE,
                            &kOne, describe(v).get(), describe(fixed).get(), &kZero, pattern, CUDA_R_32F,
                            CUSPARSE_SDDMM_ALG_DEFAULT, last));
    };
    std::size_t bytes = 0;
    call(cusparseSDDMM_bufferSize, &bytes);
    call(cusparseSDDMM, workspace.reserve(gpu, bytes / sizeof(float) + 1));
  }

  void half_step(SideState& solved, const SideState& other, int cg_steps) {
    RowProblem problem = problem_of(solved);
    const Rows source = other.rows;
    const Rows fixed = objective.biased ? like(source, fixed_copy) : source;
    if (objective.biased) {
      float* bias = fixed_bias.reserve(gpu, fixed.count);
      problem.fixed_bias = bias;
      each(fixed.elements(), [=] __device__(Offset i) {
        const bool is_bias = i % fixed.stride == fixed.factors - 1;
        if (is_bias) bias[i / fixed.stride] = source.data[i];
        fixed.data[i] = is_bias ? 1 : source.data[i];
      });
    }
    if (objective.implicit()) {
      const std::vector<double> sums = gram_of(fixed);
      gram.upload(std::vector<float>(sums.begin(), sums.end()));
    }

    const auto count = static_cast<Offset>(cells.size());
    float* values = cells.data();
    cusparseSpMatDescr_t pattern = nullptr;
    check_sparse(cusparseCreateCsr(&pattern, solved.rows.count, fixed.count, count,
                                   solved.narrow_offsets.data(), solved.matrix.columns.data(), values,
                                   CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                   CUDA_R_32F));
    const Owned<cusparseSpMatDescr_t, cusparseDestroySpMat> owner(pattern);
    const CgVectors v{solved.rows, like(solved.rows, r), like(solved.rows, p), like(solved.rows, ap),
                      solved.terms.data()};
    each(count, [=] __device__(Offset i) { values[i] = problem.terms_of(i).target; });
    spread(pattern, fixed, 0, v.r);
    for (int step = 0; step <= cg_steps; ++step) {
      const Rows& in = step == 0 ? v.x : v.p;
      sample(pattern, in, fixed);
      if (objective.implicit()) {
        each(count, [=] __device__(Offset i) { values[i] *= problem.weight_of(problem.entries.values[i]); });
        times_gram(in, v.ap);
      }
      spread(pattern, fixed, objective.implicit() ? 1 : 0, v.ap);
      each_row(step == 0 ? begin_cg : step_cg, v.x.count, v);
    }
  }
};

UnfusedAls::UnfusedAls(Context& gpu, const Ratings& ratings, const Objective& objective, int factors)
    : state_(new State{dynamic_cast<CudaBackend&>(gpu.backend()),
                       objective,
                       factors,
                       {},
                       {},
                       {},
                       {},
                       {},
                       {},
                       {},
                       {},
                       {},
                       {},
                       {}}) {
  if (objective.implicit() && factors % 4 != 0)
    throw InputError("the implicit baseline needs a multiple of 4 factors");
  State& state = *state_;
  cusparseHandle_t handle = nullptr;
  check_sparse(cusparseCreate(&handle));
  state.sparse.reset(handle);
  check_sparse(cusparseSetStream(handle, state.gpu.queue()));

  Array<Entry> entries(ratings.own.values.size());
  for (Index user = 0; user < ratings.own_users(); ++user) {
    for (Offset i = ratings.own.offsets[user]; i < ratings.own.offsets[user + 1]; ++i) {
      entries[i] = {user, ratings.own.indices[i], objective.encode(ratings.own.values[i])};
    }
  }
  state.build(state.users, entries, {Axis::kUsers, 0, ratings.users.size(), ratings.items.size()});
  state.build(state.items, entries, {Axis::kItems, 0, ratings.items.size(), ratings.users.size()});
  state.cells.reserve(state.gpu, entries.size());
  state.gram.reserve(state.gpu, static_cast<std::size_t>(factors) * factors);
}

UnfusedAls::~UnfusedAls() = default;

void UnfusedAls::assign(const Side& users, const Side& items) {
  for (const auto& [from, to] : {std::pair(&users, &state_->users), std::pair(&items, &state_->items)}) {
    const std::size_t row_bytes = sizeof(float) * state_->factors;
    const std::size_t pitch = sizeof(float) * to->rows.stride;
    const auto copy = [&, rows = to->rows](int column, const Array<float>& host, std::size_t width) {
      const Buffer<float> packed(state_->gpu, host);
      check(cudaMemcpy2DAsync(rows.data + column, pitch, packed.data(), width, width, rows.count,
                              cudaMemcpyDeviceToDevice, state_->gpu.queue()),
            "running the baseline");
    };
    to->storage.zero();
    copy(0, from->factors, row_bytes);
    if (!from->bias.empty()) copy(state_->factors, from->bias, sizeof(float));
  }
}

double UnfusedAls::iterate(int cg_steps) {
  const Stopwatch watch;
  state_->half_step(state_->users, state_->items, cg_steps);
  state_->half_step(state_->items, state_->users, cg_steps);
  state_->wait();
  return watch.seconds();
}

double UnfusedAls::loss() {
  State& state = *state_;
  const auto total = [&](auto kernel, Index rows, const auto&... arguments) {
    const Buffer<double> losses(state.gpu, rows);
    state.each_row(kernel, rows, arguments..., losses.data());
    const Array<double> parts = losses.download();
    return std::reduce(parts.begin(), parts.end());
  };
  double loss = total(entry_losses, state.users.rows.count, state.problem_of(state.users), state.items.rows,
                      state.factors);
  for (const SideState* side : {&state.users, &state.items})
    loss += total(ridge_losses, side->rows.count, side->rows, side->terms.data());
  if (!state.objective.implicit()) return loss;
  const std::vector<double> of_users = state.gram_of(state.users.rows);
  const std::vector<double> of_items = state.gram_of(state.items.rows);
  return std::inner_product(of_users.begin(), of_users.end(), of_items.begin(), loss);
}

double UnfusedAls::gather_floor() {
  State& state = *state_;
  const int stride_chunks = stride_for(state.factors) / 8;
  Buffer<uint4> table(
      state.gpu,
      static_cast<std::size_t>(std::max(state.users.rows.count, state.items.rows.count)) * stride_chunks);
  table.zero();
  const auto count = static_cast<Offset>(state.cells.size());
  double best = INFINITY;
  for (int trial = 0; trial < 5; ++trial) {
    state.wait();
    const Stopwatch watch;
    for (const SideState* side : {&state.users, &state.items}) {
      launch("gathering", gather_only, Grid::covering(count), state.gpu.queue(), side->matrix.columns.data(),
             count, table.data(), stride_chunks, ceil_div(state.factors, 8), state.gpu.scratch<unsigned>(1));
    }
    state.wait();
    best = std::min(best, watch.seconds());
  }
  return best;
}

}  // namespace halfstep::bench

// Our own matrix products, beside the libraries'.

#include <cusparse.h>
#include <fmt/format.h>

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "device/backend.hpp"
#include "device/matrix_kernels.hpp"
#include "halfstep/halfstep.hpp"
#include "measurements.hpp"

namespace halfstep::bench {
namespace {

constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr float kOne = 1;
constexpr float kZero = 0;

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail("cuSPARSE failed: {}", cusparseGetErrorString(status));
}

double milliseconds_of(Context& context, const std::function<void()>& work) {
  std::vector<Iteration> runs(5);
  for (Iteration& run : runs) {
    const Stopwatch watch;
    work();
    wait(context);
    run.seconds = watch.seconds();
  }
  return median_seconds(runs) * 1e3;
}

std::shared_ptr<cusparseDnMatDescr> describe(View<float> dense) {
  cusparseDnMatDescr_t described = nullptr;
  check(cusparseCreateDnMat(&described, dense.rows, dense.columns, dense.row_step, dense.data, CUDA_R_32F,
                            CUSPARSE_ORDER_ROW));
  return {described, cusparseDestroyDnMat};
}

/// Of cuSPARSE's fastest SpMM for rows, which need not give the same bytes twice, and of its SDDMM.
std::pair<double, double> time_cusparse(Context& gpu, const HostSparse<float>& host,
                                        const SparseView<float>& a, View<float> left, View<float> right) {
  const Buffer<Index> offsets(gpu.backend(), Array<Index>(host.offsets.begin(), host.offsets.end()));
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle));
  const std::shared_ptr<cusparseContext> owner(handle, cusparseDestroy);
  check(cusparseSetStream(handle, static_cast<cudaStream_t>(gpu.backend().stream())));
  cusparseSpMatDescr_t sparse = nullptr;
  check(cusparseCreateCsr(&sparse, a.rows, a.columns, a.values.columns, offsets.data(),
                          const_cast<Index*>(a.indices), a.values.data, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  const std::shared_ptr<cusparseSpMatDescr> sparse_owner(sparse, cusparseDestroySpMat);
  const auto of_rows = describe(left);
  const auto of_columns = describe(right);
  const auto time = [&](const auto& call, auto size, auto prepare, auto run) {
    std::size_t bytes = 0;
    call(size, &bytes);
    const Buffer<std::byte> workspace(gpu.backend(), bytes + 1);
    call(prepare, workspace.data());
    return milliseconds_of(gpu, [&] { call(run, workspace.data()); });
  };
  const auto product = [&](auto function, auto last) {
    check(function(handle, kPlain, kPlain, &kOne, sparse, of_columns.get(), &kZero, of_rows.get(), CUDA_R_32F,
                   CUSPARSE_SPMM_CSR_ALG2, last));
  };
  const auto sampled = [&](auto function, auto last) {
    check(function(handle, kPlain, CUSPARSE_OPERATION_TRANSPOSE, &kOne, of_rows.get(), of_columns.get(),
                   &kZero, sparse, CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT, last));
  };
  return {time(product, cusparseSpMM_bufferSize, cusparseSpMM_preprocess, cusparseSpMM),
          time(sampled, cusparseSDDMM_bufferSize, cusparseSDDMM_preprocess, cusparseSDDMM)};
}

}  // namespace

std::string measure_sparse_products(const HostSparse<float>& host, int factors) {
  Context gpu({.device = Device::kCuda});
  Algebra<float> algebra(gpu);
  const SparseMatrix<float> a(gpu, host);
  const Matrix<float> left(gpu, host.rows, factors);
  const Matrix<float> right(gpu, host.columns, factors);
  const Matrix<float> cells(gpu, 1, std::ssize(host.values));
  algebra.fill_normal(1, 0, 1, right);
  const double own = milliseconds_of(gpu, [&] { algebra.multiply(a.view(), right, left); });
  const double own_sampled =
      milliseconds_of(gpu, [&] { algebra.multiply_sampled(a.view(), left, right, cells); });
  const std::unique_ptr<SparseProduct> planned = gpu.backend().plan_product(host);
  const double steady = milliseconds_of(gpu, [&] { planned->multiply(right, left); });
  const auto [fastest, sampled] = time_cusparse(gpu, host, a.view(), left, right);
  return fmt::format(
      R"("spmm_ms": {:.2f}, "steady_ms": {:.2f}, "fastest_ms": {:.2f}, "sddmm_ms": {:.2f}, "their_sddmm_ms": {:.2f})",
      own, steady, fastest, own_sampled, sampled);
}

std::string measure_dense_product(Offset rows, Offset depth, Offset columns) {
  Context cpu({.device = Device::kCpu, .threads = 1});
  Algebra<float> algebra(cpu);
  const Matrix<float> a(cpu, rows, depth);
  const Matrix<float> b(cpu, depth, columns);
  const Matrix<float> c(cpu, rows, columns);
  algebra.fill_normal(1, 0, 1, a);
  algebra.fill_normal(2, 0, 1, b);
  return fmt::format(R"("ms": {:.2f})", milliseconds_of(cpu, [&] { algebra.multiply(a, b, c); }));
}

}  // namespace halfstep::bench

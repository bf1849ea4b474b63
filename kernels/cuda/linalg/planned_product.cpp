// SparseProduct by cuSPARSE, which spreads long rows over many blocks.

#include <utility>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "device/matrix_kernels.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/libraries.hpp"

namespace halfstep::cuda {
namespace {

/// It gives the same bytes every time. So should CSR_ALG3, but before CUDA 13.1 that does not.
constexpr cusparseSpMMAlg_t kAlgorithm = CUSPARSE_SPMM_COO_ALG2;
constexpr cusparseOperation_t kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;

void check_sparse(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    fail("cuSPARSE failed: {}", HALFSTEP_SPARSE(cusparseGetErrorString)(status));
}

std::shared_ptr<cusparseDnMatDescr> describe(View<float> dense) {
  cusparseDnMatDescr_t described = nullptr;
  check_sparse(HALFSTEP_SPARSE(cusparseCreateDnMat)(&described, dense.rows, dense.columns, dense.row_step,
                                                    dense.data, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  return {described, HALFSTEP_SPARSE(cusparseDestroyDnMat)};
}

Array<Index> row_of_each_entry(const HostSparse<float>& a) {
  Array<Index> rows(a.values.size());
  parallel_for(static_cast<Index>(a.rows), kRowBlock, [&](Index row) {
    std::fill(rows.begin() + a.offsets[row], rows.begin() + a.offsets[row + 1], row);
  });
  return rows;
}

class PlannedProduct final : public SparseProduct {
 public:
  PlannedProduct(CudaBackend& gpu, const HostSparse<float>& a)
      : gpu_(gpu), rows_(gpu, row_of_each_entry(a)), indices_(gpu, a.indices), values_(gpu, a.values) {
    cusparseHandle_t handle = nullptr;
    check_sparse(HALFSTEP_SPARSE(cusparseCreate)(&handle));
    handle_.reset(handle, HALFSTEP_SPARSE(cusparseDestroy));
    check_sparse(HALFSTEP_SPARSE(cusparseSetStream)(handle, gpu.queue()));
    cusparseSpMatDescr_t described = nullptr;
    check_sparse(HALFSTEP_SPARSE(cusparseCreateCoo)(
        &described, a.rows, a.columns, std::ssize(a.values), rows_.data(), indices_.data(), values_.data(),
        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    matrix_.reset(described, HALFSTEP_SPARSE(cusparseDestroySpMat));
  }

  void multiply(View<float> b, View<float> c) override {
    const auto from = describe(b);
    const auto to = describe(c);
    const auto call = [&](auto function, auto last) {
      check_sparse(function(handle_.get(), kAsItIs, kAsItIs, &kOne, matrix_.get(), from.get(), &kZero,
                            to.get(), CUDA_R_32F, kAlgorithm, last));
    };
    if (workspace_.size() == 0) {
      std::size_t bytes = 0;
      call(HALFSTEP_SPARSE(cusparseSpMM_bufferSize), &bytes);
      workspace_ = Buffer<std::byte>(gpu_, bytes + 1);
    }
    // It may multiply what is there by the 0, and a NaN would survive that.
    gpu_.zero(c.data, c.size() * sizeof(float));
    call(HALFSTEP_SPARSE(cusparseSpMM), workspace_.data());
  }

 private:
  CudaBackend& gpu_;
  Buffer<Index> rows_;
  Buffer<Index> indices_;
  Buffer<float> values_;
  Buffer<std::byte> workspace_;
  std::shared_ptr<cusparseContext> handle_;
  std::shared_ptr<cusparseSpMatDescr> matrix_;
};

}  // namespace

std::unique_ptr<SparseProduct> CudaBackend::plan_product(const HostSparse<float>& matrix) {
  if (!std::in_range<Index>(matrix.values.size()))
    refuse("{} features over all rows are more than cuSPARSE can index; --feature-columns chooses fewer",
           matrix.values.size());
  return std::make_unique<PlannedProduct>(*this, matrix);
}

}  // namespace halfstep::cuda

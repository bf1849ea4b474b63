#pragma once

#include <array>
#include <set>

#include "device/backend.hpp"
#include "device/cuda/runtime.hpp"
#include "kernels/cuda/scratch_layout.hpp"

struct cublasContext;
struct cusolverDnContext;

namespace halfstep::cuda {

/// The most elements of a table that rotate_table() copies into the scratch space.
inline constexpr Offset kRotatedAtOnce = 1 << 24;

/// What the matrix kernels of both precisions hold from their first use on.
inline constexpr double kMatrixLayerBytes = 0x1p20 + 32;

/// What top_items() takes of the scratch space.
double ranking_scratch_bytes(Offset items, int factors);

/// Each operation is defined in the file named for it, and runs on one stream of the current GPU.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int gpu, bool portable_kernels);
  ~CudaBackend() override;

  void upload(void* device, const void* host, std::size_t bytes) override;
  void download(void* host, const void* device, std::size_t bytes) override;
  void zero(void* device, std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  std::unique_ptr<CopyQueue> make_copy_queue() override;
  void copy_rows(Pitched to, Pitched from, std::size_t row_bytes, std::size_t rows) override;
  void wait() override { check(cudaStreamSynchronize(queue()), "waiting for the GPU"); }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override;
  [[nodiscard]] std::size_t free_bytes() const override;

  [[nodiscard]] Footprint footprint(const Workload& work) const override;
  Csr compress(std::span<const Entry> entries, const CsrShape& shape) override;
  void to_slots(Buffer<Index>& columns, const Dealing& dealing) override;
  Array<double> row_magnitudes(const CsrView& matrix) override;
  void fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation,
                   Draws draws) override;
  void publish(const Rows& rows, const Table& table, Index first) override;
  void gather(const void* array, std::size_t row_bytes, const Buffer<Index>& rows, void* out) override;
  void add_gram(const Rows& rows, float scale, Precision precision, WideSum* triangle) override;
  std::vector<float> diagonalize(View<double> matrix, Precision precision, const Rows& vectors) override;
  void rotate(const Rows& rows, const float* matrix, const Rows& product, Precision precision) override;
  void rotate_table(const Table& table, const Rows& shape, const float* matrix) override;
  void publish_rotated(const Rows& rows, const float* matrix, const Table& table, Index first) override;
  std::unique_ptr<RowSolver> plan_rows(std::span<const Offset> offsets, int factors, Storage storage,
                                       RowKind kind) override;
  void solve_exactly(const RowProblem& problem, Select rows) override;
  RowSummary summarize(const RowProblem& problem) override;
  std::unique_ptr<SparseProduct> plan_product(const HostSparse<float>& matrix) override;
  void top_items(const RankingProblem& problem) override;
  void batched_cg(const DenseSystems& systems, const CgOptions& options, void* stream) override;
  void adopt() override { check(cudaSetDevice(gpu_), "opening the GPU"); }
  [[nodiscard]] void* stream() const override { return queue(); }

  [[nodiscard]] cudaStream_t queue() const { return stream_.get(); }
  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  /// That a block may ask for.
  [[nodiscard]] std::size_t most_shared_bytes() const { return most_shared_bytes_; }
  [[nodiscard]] bool portable_kernels() const { return portable_kernels_; }

  void upload_on(cudaStream_t stream, void* device, const void* host, std::size_t bytes);

  /// Room for `count` elements until the next call. It saves an allocation, which would stall the stream.
  template <class T>
  T* scratch(std::size_t count) {
    return reinterpret_cast<T*>(scratch_.reserve(*this, count * sizeof(T)));
  }

  /// The same for several arrays, which lay_out(layout) takes. It is called twice.
  template <class LayOut>
  void lay_out_scratch(const LayOut& lay_out) {
    ScratchLayout layout(scratch<std::byte>(ScratchLayout::measure(lay_out)));
    lay_out(layout);
  }

  // Made on first use: they take a while to load, and training up to 128 factors in mixed precision needs
  // neither.
  cublasContext* blas();
  cusolverDnContext* solver();

 private:
  /// Pinned memory that copies pass through, with the event after its last use by the GPU.
  struct Stage {
    std::shared_ptr<void> memory;
    Event free;
  };

  BackendMatrices make_matrix_kernels() override;
  void* allocate(std::size_t bytes, Home home) override;
  void release(void* data, Home home) noexcept override;
  /// If so, it first waits for the operations that may be using it.
  bool is_on_host(const void* data);

  int gpu_;
  Stream stream_ = make_stream();
  int multiprocessors_ = 0;
  int most_shared_bytes_ = 0;
  bool portable_kernels_;
  std::array<Stage, 4> stages_;
  std::size_t uploads_ = 0;
  std::set<std::shared_ptr<void>> arrays_on_host_;
  Buffer<std::byte> scratch_;
  std::shared_ptr<cublasContext> blas_;
  std::shared_ptr<cusolverDnContext> solver_;
};

}  // namespace halfstep::cuda

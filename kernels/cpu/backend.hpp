#pragma once

#include "device/backend.hpp"

namespace halfstep::cpu {

/// Each operation is defined in the file named for it. Tables are float32, and Precision changes nothing.
class CpuBackend final : public Backend {
 public:
  void upload(void* device, const void* host, std::size_t bytes) override;
  void download(void* host, const void* device, std::size_t bytes) override;
  void zero(void* device, std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  std::unique_ptr<CopyQueue> make_copy_queue() override;
  void copy_rows(Pitched to, Pitched from, std::size_t row_bytes, std::size_t rows) override;
  void wait() override {}
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    return {detail::allocate_host(bytes), detail::free_host};
  }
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
  void adopt() override {}
  [[nodiscard]] void* stream() const override { return nullptr; }

 private:
  BackendMatrices make_matrix_kernels() override;
  void* allocate(std::size_t bytes, Home /*home*/) override { return detail::allocate_host(bytes); }
  void release(void* data, Home /*home*/) noexcept override { detail::free_host(data); }
};

}  // namespace halfstep::cpu

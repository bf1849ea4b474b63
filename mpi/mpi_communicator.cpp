#include <mpi.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "comm/collectives.hpp"
#include "halfstep/job.hpp"
#include "mpi/deadline.hpp"
#include "mpi/gpu_exchange.hpp"

namespace halfstep {
namespace {

/// MPI's counts are ints, so anything larger travels in pieces of this many bytes.
constexpr std::size_t kPiece = std::size_t{1} << 30;

template <class Start>
void in_pieces(std::size_t count, std::size_t piece, const Start& start) {
  for (std::size_t at = 0; at < count; at += piece) start(at, static_cast<int>(std::min(piece, count - at)));
}

/// Every operation is non-blocking, so that it can be given up at the deadline. MPI's own errors end the job.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(int rank, int size, const JobOptions& options)
      : Communicator(rank, size), deadline_(options.deadline_seconds) {}

  ~MpiCommunicator() override {
    gpus_.reset();
    MPI_Finalize();
  }

  void all_gather(void* blocks, std::size_t block_bytes) override {
    start_gather(blocks, block_bytes);
    finish("an MPI all-gather");
  }

  void start_all_gather(void* blocks, std::size_t block_bytes) override {
    gpus_ ? gpus_->start_all_gather(blocks, block_bytes) : start_gather(blocks, block_bytes);
  }

  void finish_all_gathers() override { gpus_ ? gpus_->finish() : finish("the MPI all-gather of factors"); }

  void all_reduce(std::span<std::int64_t> values) override {
    in_pieces(values.size(), kPiece / sizeof(double), [&](std::size_t at, int count) {
      MPI_Iallreduce(MPI_IN_PLACE, &values[at], count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD, request());
    });
    finish("an MPI all-reduce");
  }

  void all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) override {
    for (int peer = 0; peer < size(); ++peer) {
      in_pieces(received.offsets[peer + 1] - received.offsets[peer], kPiece, [&](std::size_t at, int count) {
        MPI_Irecv(received.data + received.offsets[peer] + at, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                  request());
      });
      in_pieces(sent.offsets[peer + 1] - sent.offsets[peer], kPiece, [&](std::size_t at, int count) {
        MPI_Isend(sent.data + sent.offsets[peer] + at, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request());
      });
    }
    finish("an MPI all-to-all");
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    start_broadcast(bytes, root);
    finish("an MPI broadcast");
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

  void attach_gpu(void* stream, bool shared_by_ranks) override {
    if (size() > 1) gpus_ = connect_nccl(*this, {stream, shared_by_ranks, deadline_});
  }

  void detach_gpu() noexcept override { gpus_.reset(); }

 private:
  MPI_Request* request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  void start_broadcast(std::span<std::byte> bytes, int root) {
    in_pieces(bytes.size(), kPiece, [&](std::size_t at, int count) {
      MPI_Ibcast(&bytes[at], count, MPI_BYTE, root, MPI_COMM_WORLD, request());
    });
  }

  void start_gather(void* blocks, std::size_t block_bytes) {
    if (block_bytes <= kPiece) {
      MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, blocks, static_cast<int>(block_bytes), MPI_BYTE,
                     MPI_COMM_WORLD, request());
    } else {
      for (int root = 0; root < size(); ++root)
        start_broadcast({static_cast<std::byte*>(blocks) + root * block_bytes, block_bytes}, root);
    }
  }

  void finish(const char* operation) {
    const auto done = [&] {
      int all = 0;
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &all, MPI_STATUSES_IGNORE);
      return all != 0;
    };
    wait_until(done, deadline_, operation);
    requests_.clear();
  }

  double deadline_;
  std::vector<MPI_Request> requests_;
  std::unique_ptr<GpuExchange> gpus_;
};

int from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? -1 : static_cast<int>(std::strtol(value, nullptr, 10));
}

}  // namespace

std::shared_ptr<Communicator> join_job(const JobOptions& options) {
  if (!(options.deadline_seconds > 0)) refuse("--deadline must be above 0, not {}", options.deadline_seconds);
  const bool by_mpirun = from_environment("OMPI_COMM_WORLD_SIZE") > 0;
  const bool launched = by_mpirun || from_environment("PMIX_RANK") >= 0 || from_environment("PMI_RANK") >= 0;
  int rank = 0;
  int size = 1;
  // MPI_Init takes up to a second, and without a launcher it may abort.
  if (launched) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  // Without PMIx, srun's tasks would each train alone and write over each other.
  if (const int tasks = from_environment("SLURM_STEP_NUM_TASKS"); !by_mpirun && tasks > size) {
    refuse("srun started {} tasks, but MPI sees {}; use srun --mpi=pmix", tasks, size);
  }
  return launched ? std::make_shared<MpiCommunicator>(rank, size, options) : single_rank();
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return {text.data(), std::strcspn(text.data(), ",\n")};
}

}  // namespace halfstep

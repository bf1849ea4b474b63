#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "comm/collectives.hpp"
#include "device/backend.hpp"
#include "halfstep/job.hpp"
#include "halfstep/option_tables.hpp"
#include "mpi/gpu_exchange.hpp"
#include "mpi/launcher.hpp"

namespace halfstep {
namespace {

/// MPI's counts are ints.
constexpr std::size_t kPieceBytes = std::size_t{1} << 30;

bool mpi_says(int (*ask)(int*)) {
  int answer = 0;
  ask(&answer);
  return answer != 0;
}

int thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level;
}

/// This library's use of MPI, which its communicators share. It finalises MPI only if it was the one to start
/// it.
class MpiUse {
 public:
  /// MPI is the whole process's, so these two are too.
  static std::shared_ptr<MpiUse> join() {
    static std::weak_ptr<MpiUse> current;
    std::shared_ptr<MpiUse> use = current.lock();
    if (!use) current = use = std::make_shared<MpiUse>();
    return use;
  }
  static inline bool lost_a_rank = false;

  MpiUse() : started_here_(!mpi_says(MPI_Initialized)) {
    if (mpi_says(MPI_Finalized))
      fail(
          "MPI has been finalised, and cannot start again; keep the first join_job()'s result for as long as "
          "needed");
    int provided = 0;
    if (started_here_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  }
  MpiUse(const MpiUse&) = delete;
  MpiUse& operator=(const MpiUse&) = delete;

  /// MPI_Finalize would wait for a lost rank for ever. A process that exits without it has the launcher end
  /// the job.
  ~MpiUse() {
    if (!started_here_ || lost_a_rank || mpi_says(MPI_Finalized)) return;
    lost_a_rank = heartbeat() != nullptr && !heartbeat()->close();
    if (!lost_a_rank) MPI_Finalize();
  }

  /// Null until a communicator has started it.
  std::unique_ptr<Heartbeat>& heartbeat() { return *heartbeat_; }

 private:
  using HeartbeatPlace = std::shared_ptr<std::unique_ptr<Heartbeat>>;

  /// It beats until MPI ends, which may be after the last use: ranks do not leave a job at the same time. A
  /// use keeps it too, since a caller's global may be destroyed after this one.
  static HeartbeatPlace heartbeat_of_process() {
    static const HeartbeatPlace place = std::make_shared<std::unique_ptr<Heartbeat>>();
    return place;
  }

  bool started_here_;
  HeartbeatPlace heartbeat_ = heartbeat_of_process();
};

/// Every operation is non-blocking, so that it can be given up at the deadline. MPI's own errors end the job.
/// It has a copy of MPI_COMM_WORLD, so its messages never meet the caller's.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(std::shared_ptr<MpiUse> use, int rank, int size, const JobOptions& options)
      : Communicator(rank, size, kPieceBytes),
        use_(std::move(use)),
        deadline_(options.deadline_seconds, MpiUse::lost_a_rank) {
    std::unique_ptr<Heartbeat>& heartbeat = use_->heartbeat();
    deadline_.heed(heartbeat.get());
    copy_world(world_);
    if (!heartbeat && size > 1 && !any_rank(*this, thread_level() < MPI_THREAD_MULTIPLE)) {
      MPI_Comm for_beats = MPI_COMM_NULL;
      copy_world(for_beats);
      heartbeat = std::make_unique<Heartbeat>(for_beats, names_of_ranks());
      deadline_.heed(heartbeat.get());
    }
    if (heartbeat) heartbeat->set_patience(options.deadline_seconds);
  }

  ~MpiCommunicator() override {
    if (!MpiUse::lost_a_rank && !mpi_says(MPI_Finalized)) MPI_Comm_free(&world_);
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

  std::unique_ptr<Exchange> connect_gpus(Backend& backend, bool shared_by_ranks) override {
    return connect_nccl(*this, deadline_, {backend.stream(), shared_by_ranks});
  }

 private:
  static int count(std::size_t size) { return static_cast<int>(size); }

  void copy_world(MPI_Comm& copy) {
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, request());
    finish("start-up");
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  }

  std::vector<std::string> names_of_ranks() {
    std::array<char, 128> own{};
    rank_and_host(*this).copy(own.data(), own.size() - 1);
    std::vector<std::string> names;
    for (const auto& name : gather_values(*this, own)) names.emplace_back(name.data());
    return names;
  }

  /// Requests that were given up point to memory that may be gone, so MPI must not be entered again.
  MPI_Request* request() {
    deadline_.check_in_step();
    return &requests_.emplace_back(MPI_REQUEST_NULL);
  }

  void gather_piece(std::byte* parts, std::size_t part_bytes) override {
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, parts, count(part_bytes), MPI_BYTE, world_, request());
  }
  void sum_piece(std::span<std::int64_t> values) override {
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), count(values.size()), MPI_INT64_T, MPI_SUM, world_,
                   request());
  }
  void broadcast_piece(std::span<std::byte> bytes, int root) override {
    MPI_Ibcast(bytes.data(), count(bytes.size()), MPI_BYTE, root, world_, request());
  }
  void send_piece(std::span<const std::byte> bytes, int to) override {
    MPI_Isend(bytes.data(), count(bytes.size()), MPI_BYTE, to, 0, world_, request());
  }
  void receive_piece(std::span<std::byte> bytes, int from) override {
    MPI_Irecv(bytes.data(), count(bytes.size()), MPI_BYTE, from, 0, world_, request());
  }

  void finish(const char* operation) override {
    const auto done = [&] {
      int all = 0;
      MPI_Testall(count(requests_.size()), requests_.data(), &all, MPI_STATUSES_IGNORE);
      return all != 0;
    };
    deadline_.wait_until(done, fmt::format("the MPI {}", operation));
    requests_.clear();
  }

  std::shared_ptr<MpiUse> use_;
  Deadline deadline_;
  MPI_Comm world_ = MPI_COMM_NULL;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::shared_ptr<Communicator> join_job(const JobOptions& options) {
  check_ranges_of(options);
  int rank = 0;
  int size = 1;
  const std::optional<int> given_rank = rank_by_launcher();
  // MPI_Init takes up to a second, and without a launcher it may abort.
  const std::shared_ptr<MpiUse> use = given_rank || mpi_says(MPI_Initialized) ? MpiUse::join() : nullptr;
  if (use) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  check_size_against_launcher(size, given_rank);
  return use ? std::make_shared<MpiCommunicator>(use, rank, size, options) : single_rank();
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  std::string first(text.data(), std::strcspn(text.data(), ",\n"));
  std::ranges::replace(first, '\t', ' ');
  return first;
}

}  // namespace halfstep

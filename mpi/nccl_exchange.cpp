#include <nccl.h>

#include <cstdlib>

#include "comm/collectives.hpp"
#include "device/cuda/runtime.hpp"
#include "halfstep/job.hpp"
#include "mpi/gpu_exchange.hpp"

namespace halfstep {
namespace {

/// The communicator is non-blocking, so that no call can hang: each is followed by polling under the
/// deadline. Its work has an urgent stream, so that it gets the next multiprocessors that a solve frees.
class NcclExchange final : public Exchange {
 public:
  NcclExchange(Communicator& ranks, Deadline& deadline, const NcclOptions& options)
      : rank_(ranks.rank()), main_(static_cast<cudaStream_t>(options.stream)), deadline_(deadline) {
    constexpr const char* kDoing = "NCCL start-up";
    // NCCL refuses two ranks on one GPU of one host. Told that they are on different hosts, it uses sockets.
    if (options.shared_by_ranks) setenv("NCCL_HOSTID", fmt::format("halfstep-rank-{}", rank_).c_str(), 1);
    ncclUniqueId id{};
    on_first_rank(ranks, [&] { check(ncclGetUniqueId(&id), kDoing); });
    ranks.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    check(ncclCommInitRankConfig(&communicator_, ranks.size(), id, rank_, &config), kDoing);
    or_give_up([&] { deadline_.wait_until([&] { return settled(kDoing); }, kDoing); });
  }

  /// Aborting is the one way to close that does not wait for the other ranks.
  ~NcclExchange() override {
    if (communicator_ != nullptr) ncclCommAbort(communicator_);
  }

  void start_all_gather(void* parts, std::size_t part_bytes) override {
    or_give_up([&] {
      check(ncclAllGather(static_cast<std::byte*>(parts) + rank_ * part_bytes, parts, part_bytes, ncclUint8,
                          communicator_, side_.fork(main_)),
            kExchanging);
      deadline_.wait_until([&] { return settled(kExchanging); }, kExchanging);
    });
  }

  void start_all_to_all(Parcels<const std::byte> sent, Parcels<std::byte> received) override {
    or_give_up([&] {
      cudaStream_t stream = side_.fork(main_);
      check(ncclGroupStart(), kExchanging);
      for (int peer = 0; peer + 1 < std::ssize(sent.offsets); ++peer) {
        if (peer == rank_) continue;
        if (const auto own = sent[peer]; !own.empty())
          check(ncclSend(own.data(), own.size(), ncclUint8, peer, communicator_, stream), kExchanging);
        if (const auto own = received[peer]; !own.empty())
          check(ncclRecv(own.data(), own.size(), ncclUint8, peer, communicator_, stream), kExchanging);
      }
      check(ncclGroupEnd(), kExchanging);
      deadline_.wait_until([&] { return settled(kExchanging); }, kExchanging);
    });
  }

  void finish() override {
    or_give_up(
        [&] { deadline_.wait_until([&] { return settled(kExchanging) && side_.idle(); }, kExchanging); });
  }

 private:
  static constexpr const char* kExchanging = "the NCCL exchange of factors";

  /// A kernel that waits for a lost rank would block every cudaFree as the stack unwinds. Aborting ends it,
  /// but may itself wait for ever, so it gets a thread of its own.
  template <class Step>
  void or_give_up(const Step& step) try {
    deadline_.check_in_step();
    step();
  } catch (...) {
    deadline_.give_up();
    if (communicator_ != nullptr) std::thread(ncclCommAbort, std::exchange(communicator_, nullptr)).detach();
    throw;
  }

  static void check(ncclResult_t result, const char* doing) {
    if (result != ncclSuccess && result != ncclInProgress) {
      fail("{} failed: {}. {}", doing, ncclGetErrorString(result), ncclGetLastError(nullptr));
    }
  }

  /// Whether the last call has put its work on the stream.
  bool settled(const char* doing) const {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(communicator_, &state), doing);
    check(state, doing);
    return state == ncclSuccess;
  }

  int rank_;
  cudaStream_t main_;
  cuda::SideStream side_{cuda::Priority::kUrgent};
  Deadline& deadline_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Exchange> connect_nccl(Communicator& ranks, Deadline& deadline, const NcclOptions& options) {
  return std::make_unique<NcclExchange>(ranks, deadline, options);
}

std::string nccl_version() {
  int code = 0;
  ncclGetVersion(&code);
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace halfstep

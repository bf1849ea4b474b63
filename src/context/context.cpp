// Picks the concrete back end. The core library's only feature test is here.

#include "halfstep/context.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <sstream>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "context/control_group.hpp"
#include "context/gpu_choice.hpp"
#include "context/granted_gpu.hpp"
#include "device/backends.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {

#if !HALFSTEP_CUDA
void cuda::find_gpus(Platform& platform) {
  platform.no_gpu_reason = "this halfstep was built without CUDA; build it with nvcc on the PATH";
}
std::unique_ptr<Backend> cuda::make_backend(int /*gpu*/, bool /*portable_kernels*/) {
  fail("this halfstep was built without CUDA");
}
#endif

namespace {

constexpr int kLeastCapability = 80;
constexpr const char* kForked =
    "CUDA was started before this process was forked, and does not work in a child; start workers by spawn, "
    "or use --device cpu";

/// The process that found GPUs, which is all it takes to start CUDA. A child inherits the number.
std::atomic<pid_t> started_cuda = 0;

bool inherited_cuda() { return started_cuda != 0 && started_cuda != getpid(); }

/// A child has none of its parent's OpenMP threads, and would wait for them for ever. So the forking thread
/// lets its own go first, and each process starts new ones when it needs them.
[[maybe_unused]] const int kReleasesThreadsAtFork =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<RankView> views_of_all(Communicator& ranks, const Platform& platform) {
  std::string mine = host_name() + '\n';
  mine +=
      (platform.gpus.empty() ? platform.no_gpu_reason : "the GPUs are older than compute capability 8.0") +
      '\n';
  for (const Gpu& gpu : platform.gpus) mine += (gpu.capability >= kLeastCapability ? gpu.uuid : "") + '\n';
  const std::vector<int> meant =
      gather_values(ranks, !platform.gpus.empty() || is_meant_to_have_a_gpu() ? 1 : 0);
  std::vector<RankView> views(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    std::istringstream lines(broadcast_text(ranks, mine, rank));
    views[rank].meant_to_have_one = meant[rank] != 0;
    std::getline(lines, views[rank].host);
    std::getline(lines, views[rank].no_gpu_reason);
    for (std::string uuid; std::getline(lines, uuid);) views[rank].gpus.push_back(uuid);
  }
  return views;
}

/// This rank's cores, divided among the ranks of its host that may run on them too.
int share_of_cores(Communicator& ranks, std::span<const RankView> views) {
  cpu_set_t mine{};
  sched_getaffinity(0, sizeof(mine), &mine);
  const std::vector<cpu_set_t> cores = gather_values(ranks, mine);
  int rivals = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    cpu_set_t both{};
    CPU_AND(&both, &mine, &cores[rank]);
    if (views[rank].host == views[ranks.rank()].host && CPU_COUNT(&both) > 0) ++rivals;
  }
  return std::clamp(omp_get_num_procs() / std::max(rivals, 1), 1, omp_get_max_threads());
}

/// The page cache gives way, so all of the host's memory counts.
std::size_t share_of_memory(Communicator& ranks, std::span<const RankView> views) {
  const GroupLimit mine = find_group_limit();
  const std::vector<GroupLimit> limits = gather_values(ranks, mine);
  std::size_t on_host = 1;
  std::size_t in_group = 1;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank == ranks.rank() || views[rank].host != views[ranks.rank()].host) continue;
    ++on_host;
    in_group += limits[rank].group == mine.group ? 1 : 0;
  }
  return std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / on_host, mine.bytes / in_group);
}

/// What a GPU's limit leaves for arrays, beside CUDA's own half gigabyte. A limit too low for that cannot be
/// kept.
std::size_t left_for_arrays(std::size_t limit) { return limit - std::min(limit / 4, std::size_t{704} << 20); }

}  // namespace

Platform find_platform() {
  Platform platform;
  platform.version = HALFSTEP_VERSION;
  cpu::find_instructions(platform);
  if (inherited_cuda()) {
    platform.no_gpu_reason = kForked;
    return platform;
  }
  cuda::find_gpus(platform);
  if (!platform.gpus.empty()) started_cuda = getpid();
  return platform;
}

Context::Context(const ContextOptions& options, std::shared_ptr<Communicator> ranks)
    : communicator_(ranks ? std::move(ranks) : single_rank()), options_(options) {
  Communicator& job = *communicator_;
  Platform platform;
  collectively(job, [&] {
    check_ranges_of(options);
    if (options.device != Device::kCpu) platform = find_platform();
  });
  const std::vector<RankView> views = views_of_all(job, platform);
  const int cores = share_of_cores(job, views);
  threads_ = options.threads > 0 ? options.threads : cores;
  host_memory_ = share_of_memory(job, views);

  GpuChoice choice;
  collectively(job, [&] { choice = choose_gpus(views, options); });
  if (choice.gpus.empty()) {
    backend_ = cpu::make_backend();
    warning_ = choice.warning;
    description_ = fmt::format("cpu with {} thread{}, {}", threads_, threads_ == 1 ? "" : "s", choice.reason);
  } else {
    const int gpu = choice.gpus[job.rank()];
    device_ = Device::kCuda;
    shares_gpu_ = choice.shared;
    opening_ = std::async(std::launch::async, cuda::make_backend, gpu, options.portable_kernels);
    description_ = fmt::format("cuda on GPU {} ({}), {}", gpu, platform.gpus[gpu].name,
                               options.device == Device::kCuda ? "as asked" : "since one was found");
  }
}

Context::~Context() = default;

int Context::rank() const { return communicator_->rank(); }
int Context::ranks() const { return communicator_->size(); }

Backend& Context::backend() {
  if (device_ == Device::kCuda && inherited_cuda()) fail("{}", kForked);
  if (opening_.valid()) {
    backend_ = opening_.get();
    backend_->limit_to(left_for_arrays(options_.memory_limit));
  }
  if (!backend_) fail("the GPU could not be opened");
  backend_->adopt();
  return *backend_;
}

Exchange& Context::connect() {
  Communicator& job = *communicator_;
  collectively(job, [&] { static_cast<void>(backend()); });
  if (!exchange_) {
    const bool between_gpus = device_ == Device::kCuda && job.size() > 1;
    exchange_ = between_gpus ? job.connect_gpus(*backend_, shares_gpu_) : job.connect_hosts();
  }
  return *exchange_;
}

}  // namespace halfstep

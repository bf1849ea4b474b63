#pragma once

#include <future>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "halfstep/options.hpp"

namespace halfstep {

class Backend;
class Communicator;
class Exchange;

/// What training keeps on the device. docs/clusters.md describes each. They all give the same bytes.
enum class Placement : std::uint8_t { kAuto, kResident, kStreamed, kSharded };
template <>
inline constexpr std::array kNames<Placement> = {"auto", "resident", "streamed", "sharded"};

struct ContextOptions {
  Device device = Device::kAuto;
  /// CPU threads. 0 takes this process's share of the cores.
  int threads = 0;
  /// Lets several ranks use one GPU. That is slow, and meant for testing.
  bool share_gpu = false;
  /// Uses the tensor-core instructions of Ampere on Hopper too.
  bool portable_kernels = false;
  /// The most bytes that training may take on this rank's device.
  std::size_t memory_limit = std::numeric_limits<std::size_t>::max();
  /// Sends solved factors to the other ranks while more are being solved. The results are the same without.
  bool overlap = true;
  /// kAuto takes the first that fits.
  Placement placement = Placement::kAuto;
};

/// Where work runs: one device, and this process's place among the ranks of a job.
/// One thread uses it at a time.
class Context {
 public:
  /// `ranks` comes from join_job(); without it the job has one rank. Every rank makes its Context together.
  explicit Context(const ContextOptions& options = {}, std::shared_ptr<Communicator> ranks = nullptr);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// kCuda or kCpu.
  [[nodiscard]] Device device() const { return device_; }
  /// The device in words, and why it was chosen.
  [[nodiscard]] const std::string& description() const { return description_; }
  /// Empty, unless Device::kAuto has taken the CPU although a GPU is present or granted. Show it to the user.
  [[nodiscard]] const std::string& warning() const { return warning_; }
  [[nodiscard]] int threads() const { return threads_; }
  /// This rank's share of its host's memory, or of its control group's if that is less, in bytes.
  [[nodiscard]] std::size_t host_memory() const { return host_memory_; }
  [[nodiscard]] const ContextOptions& options() const { return options_; }
  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;

  // For the library's own use: these types are not part of the API.
  /// A GPU is opened in the background, and the first call waits for that. It involves no other rank.
  [[nodiscard]] Backend& backend();
  [[nodiscard]] Communicator& communicator() const { return *communicator_; }
  /// Connects the ranks' devices, for this context alone. Every rank calls it together.
  [[nodiscard]] Exchange& connect();

 private:
  std::shared_ptr<Communicator> communicator_;
  std::unique_ptr<Backend> backend_;
  std::future<std::unique_ptr<Backend>> opening_;
  std::unique_ptr<Exchange> exchange_;
  bool shares_gpu_ = false;
  Device device_ = Device::kCpu;
  std::string description_;
  std::string warning_;
  int threads_ = 1;
  std::size_t host_memory_ = 0;
  ContextOptions options_;
};

struct Gpu {
  std::string name;
  std::string uuid;
  std::size_t memory_bytes = 0;
  /// 90 for compute capability 9.0.
  int capability = 0;
};

/// This build of the library, and what it finds on this machine.
struct Platform {
  std::string version;
  /// The CUDA toolkit that it was built with; empty in a CPU-only build.
  std::string cuda;
  std::vector<Gpu> gpus;
  /// Why `gpus` is empty, if it is.
  std::string no_gpu_reason;
  std::string cpu_instructions;
  /// The newest CUDA that the driver supports; empty without a driver, and in a CPU-only build.
  std::string driver;
};

Platform find_platform();

}  // namespace halfstep

#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "device/matrix.hpp"
#include "halfstep/recommender.hpp"

namespace halfstep {

/// Where a model's questions are worked out: a few on the calling thread, and more on a back end, at which
/// threads take turns.
class Devices {
 public:
  /// A process's own context, and its copies of the model's tables.
  struct Station {
    pid_t process = getpid();
    std::mutex turn;
    std::optional<Context> context;
    /// By side, and by whether the rows have length 1.
    std::map<std::pair<Axis, bool>, Buffer<float>> tables;
  };

  /// It makes a context of its own when it first needs one.
  explicit Devices(const ContextOptions& options);
  /// The context must outlive it. If that has a GPU, it does everything, so that no score depends on how many
  /// were asked for with it.
  explicit Devices(Context& context);
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;
  ~Devices();

  [[nodiscard]] int threads() const { return options_.threads; }
  [[nodiscard]] bool host_takes(Offset subjects) const {
    return subjects <= kFewSubjects && options_.device != Device::kCuda;
  }

  /// Returns work(context, station).
  template <class Work>
  auto on_backend(const Work& work) {
    Station& own = station();
    const std::scoped_lock turn(own.turn);
    if (borrowed_ == nullptr && !own.context) own.context.emplace(options_);
    return work(borrowed_ != nullptr ? *borrowed_ : *own.context, own);
  }

 private:
  Station& station();

  ContextOptions options_;
  Context* borrowed_ = nullptr;
  std::atomic<Station*> station_ = new Station;
};

}  // namespace halfstep

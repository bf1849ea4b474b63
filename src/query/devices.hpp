#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "device/matrix.hpp"
#include "halfstep/recommender.hpp"

namespace halfstep {

/// A model's tables on a device: by side, and by whether the rows have length 1.
using DeviceTables = std::map<std::pair<Axis, bool>, Buffer<float>>;

/// A back end at which threads and models take turns. It is opened when it is first needed, and anew in a
/// forked child.
class Desk {
 public:
  /// The tables of a model stay for as long as its ticket does.
  using Ticket = std::shared_ptr<const void>;

  /// A context that is given must outlive it.
  explicit Desk(const ContextOptions& given, Context* borrowed = nullptr)
      : options(given), borrowed_(borrowed) {}
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;
  ~Desk();

  /// Returns work(context, tables).
  template <class Work>
  auto take_turn(const Ticket& ticket, const Work& work) {
    Station& own = station();
    const std::scoped_lock turn(own.turn);
    own.tidy();
    if (borrowed_ == nullptr && !own.context)
      own.owes_warning = !own.context.emplace(options).warning().empty();
    return work(borrowed_ != nullptr ? *borrowed_ : *own.context, own.tables[ticket]);
  }

  /// That of a context which it has opened itself, and only once. It waits for no turn.
  std::vector<std::string> take_warnings() {
    Station& own = station();
    return own.owes_warning.exchange(false) ? std::vector{own.context.value().warning()}
                                            : std::vector<std::string>();
  }

  /// Frees the tables whose tickets have gone, or if the desk is taken leaves that to the next turn.
  void tidy_if_free();

  const ContextOptions options;

 private:
  struct Station {
    void tidy();

    pid_t process = getpid();
    /// The check of an Interruption may ask a question too.
    std::recursive_mutex turn;
    std::optional<Context> context;
    std::atomic<bool> owes_warning = false;
    std::map<Ticket::weak_type, DeviceTables, std::owner_less<>> tables;
  };

  Station& station();

  Context* borrowed_;
  std::atomic<Station*> station_ = new Station;
};

/// Where one model's questions are worked out: a few on the host, with no turn to wait for, and more at a
/// Desk.
class Devices {
 public:
  explicit Devices(const SharedDevice& device) : desk_(device.desk()) {}
  /// The context must outlive it. If that has a GPU, it does everything, so that no score depends on how many
  /// were asked for with it.
  explicit Devices(Context& context);
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;
  ~Devices();

  [[nodiscard]] int threads() const { return desk_->options.threads; }
  [[nodiscard]] bool host_takes(Offset subjects) const {
    return subjects <= kFewSubjects && desk_->options.device != Device::kCuda;
  }

  [[nodiscard]] std::vector<std::string> take_warnings() const { return desk_->take_warnings(); }

  /// Returns work(context, tables).
  template <class Work>
  auto on_backend(const Work& work) {
    return desk_->take_turn(ticket_, work);
  }

 private:
  std::shared_ptr<Desk> desk_;
  Desk::Ticket ticket_ = std::make_shared<char>();
};

}  // namespace halfstep

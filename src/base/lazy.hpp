#pragma once

#include <unistd.h>

#include <atomic>

namespace halfstep {

/// A value that the first thread to need it makes, while the others wait. Unlike with std::call_once, a child
/// that is forked meanwhile does not wait for a thread that it lacks.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  /// If make() throws, the next caller tries again.
  template <class Make>
  const T& get(const Make& make) const {
    while (value_ == nullptr) {
      if (pid_t maker = maker_; maker == getpid()) {
        maker_.wait(maker);
      } else if (maker_.compare_exchange_strong(maker, getpid())) {
        const Turn turn{maker_};
        if (value_ == nullptr) value_ = new T(make());
      }
    }
    return *value_;
  }

 private:
  struct Turn {
    std::atomic<pid_t>& maker;

    ~Turn() {
      maker = 0;
      maker.notify_all();
    }
  };

  mutable std::atomic<const T*> value_ = nullptr;
  /// The process in which a thread is making it, or 0.
  mutable std::atomic<pid_t> maker_ = 0;
};

}  // namespace halfstep

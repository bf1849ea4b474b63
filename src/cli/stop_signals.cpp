#include "cli/stop_signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace halfstep::cli {
namespace {

/// A signal handler can reach nothing but global state.
std::atomic<bool> requested = false;

/// When the first SIGINT or SIGTERM came, in nanoseconds, or 0.
std::atomic<std::int64_t> interrupted_at = 0;

/// `timeout` sends its signal twice, to the process and to its group. So a second one counts only after a
/// pause.
void on_interrupt(int signal) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * kSecond + time.tv_nsec;
  requested = true;
  if (std::int64_t first = 0; interrupted_at.compare_exchange_strong(first, now) || now - first < kSecond / 2)
    return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void listen_for(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void listen_for_usr1() {
  listen_for(SIGUSR1, [](int /*signal*/) { requested = true; });
}

void listen_for_interrupts() {
  listen_for(SIGINT, on_interrupt);
  listen_for(SIGTERM, on_interrupt);
}

bool stop_requested() { return requested; }

}  // namespace halfstep::cli

#include "cli/stop_signals.hpp"

#include <atomic>
#include <csignal>

namespace halfstep::cli {
namespace {

/// A signal handler can reach nothing but global state.
std::atomic<bool> requested = false;

void listen_for(int signal, unsigned flags) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { requested = true; };
  action.sa_flags = static_cast<int>(flags | SA_RESTART);
  sigaction(signal, &action, nullptr);
}

}  // namespace

void listen_for_usr1() { listen_for(SIGUSR1, 0); }

void listen_for_interrupts() {
  listen_for(SIGINT, SA_RESETHAND);
  listen_for(SIGTERM, SA_RESETHAND);
}

bool stop_requested() { return requested; }

}  // namespace halfstep::cli

#include "halfstep/interruption.hpp"

#include <exception>
#include <utility>

namespace halfstep {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};

thread_local Interruption* latest = nullptr;

}  // namespace

Interruption::Interruption(std::function<void()> check)
    : check_(std::move(check)),
      due_(std::chrono::steady_clock::now() + kPeriod),
      outer_(std::exchange(latest, this)) {}

Interruption::~Interruption() { latest = outer_; }

void Interruption::poll() {
  if (latest == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < latest->due_ || std::uncaught_exceptions() > 0) return;
  latest->due_ = now + kPeriod;
  latest->check_();
}

}  // namespace halfstep

#include "comm/collectives.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <new>

#include "base/host_memory.hpp"

namespace halfstep {
namespace {

enum class Outcome : std::uint8_t { kDone, kDamaged, kRefused, kStopped, kFailed };

}  // namespace

std::string rank_and_host(const Communicator& ranks) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return "rank " + std::to_string(ranks.rank()) + " on " + host.data();
}

std::string broadcast_text(Communicator& ranks, std::string_view mine, int root) {
  std::string text(ranks.rank() == root ? mine : "");
  std::size_t size = text.size();
  ranks.broadcast(std::as_writable_bytes(std::span(&size, 1)), root);
  text.resize(size);
  ranks.broadcast(std::as_writable_bytes(std::span(text)), root);
  return text;
}

void collectively(Communicator& ranks, const std::function<void()>& step) {
  Outcome outcome = Outcome::kFailed;
  std::string message;
  try {
    step();
    outcome = Outcome::kDone;
  } catch (const Damaged& error) {
    outcome = Outcome::kDamaged;
    message = error.what();
  } catch (const Stopped& error) {
    outcome = Outcome::kStopped;
    message = error.what();
  } catch (const InputError& error) {
    outcome = Outcome::kRefused;
    message = error.what();
  } catch (const std::bad_alloc&) {
    message = kOutOfHostMemory;
  } catch (const std::exception& error) {
    message = error.what();
  }
  const std::vector<Outcome> outcomes = gather_values(ranks, outcome);
  const auto first = std::ranges::find_if(outcomes, [](Outcome other) { return other != Outcome::kDone; });
  if (first == outcomes.end()) return;
  message = broadcast_text(ranks, message, static_cast<int>(first - outcomes.begin()));
  if (*first == Outcome::kRefused) throw Agreed<InputError>(message);
  if (*first == Outcome::kDamaged) throw Agreed<Damaged>(message);
  if (*first == Outcome::kStopped) throw Agreed<Stopped>(message);
  throw Agreed<Error>(message);
}

}  // namespace halfstep

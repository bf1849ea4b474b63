#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "cli/commands.hpp"
#include "cli/stop_signals.hpp"
#include "comm/collectives.hpp"

namespace halfstep::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kStopped = 75;

void run(Session& session, int argc, const char* const* argv) {
  Commands commands;
  for (const auto make : {train_command, tune_command, evaluate_command, recommend_command, similar_command,
                          predict_command, export_command, nmf_command, polar_command, align_command,
                          sequence_command, split_command, generate_command, info_command}) {
    commands.push_back(make(session));
  }
  // Parsing comes first, because the job is joined with options that it sets.
  Parsed parsed;
  std::exception_ptr failure;
  try {
    parsed = parse(commands, argc, argv);
  } catch (const InputError&) {
    failure = std::current_exception();
  }
  collectively(session.ranks(), [&] {
    if (failure) std::rethrow_exception(failure);
  });
  session.parse_table = [&](const std::string& name) -> Command& {
    return parse_table(commands, name, parsed.job_file);
  };
  if (parsed.command != nullptr) {
    parsed.command->run(session);
  } else {
    session.print(parsed.text);
  }
}

int report(Communicator* ranks, const std::exception& error) {
  int status = kFailed;
  if (dynamic_cast<const InputError*>(&error) != nullptr) status = kBadInput;
  if (dynamic_cast<const Stopped*>(&error) != nullptr) status = kStopped;
  const char* message =
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of host memory" : error.what();
  if (ranks == nullptr || ranks->size() == 1 || dynamic_cast<const OnEveryRank*>(&error) != nullptr) {
    if (ranks == nullptr || ranks->rank() == 0) fmt::print(stderr, "halfstep: {}\n", message);
    return status;
  }
  // The others know nothing of this error, so the job is aborted. If several ranks have met it,
  // the lowest speaks first and its abort silences the rest.
  std::this_thread::sleep_for(std::chrono::duration<double>(1.5 * std::log2(1.0 + ranks->rank())));
  fmt::print(stderr, "halfstep: rank {}: {}\n", ranks->rank(), message);
  ranks->abort(status);
  return status;
}

}  // namespace
}  // namespace halfstep::cli

int main(int argc, char** argv) try {
  halfstep::cli::listen_for_usr1();
  halfstep::cli::Session session;
  try {
    halfstep::cli::run(session, argc, argv);
    return 0;
  } catch (const std::exception& error) {
    return halfstep::cli::report(session.joined(), error);
  }
} catch (...) {
  return halfstep::cli::kFailed;  // not even the message could be printed
}

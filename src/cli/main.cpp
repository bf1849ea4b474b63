#include <algorithm>

#include "cli/commands.hpp"
#include "cli/parser.hpp"
#include "cli/stop_signals.hpp"
#include "halfstep/error.hpp"
#include "halfstep/ranks.hpp"

namespace halfstep::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kRejected = 3;
constexpr int kStopped = 75;

void run(Session& session, std::span<const char* const> arguments) {
  Commands commands;
  for (const auto make :
       {train_command, tune_command, evaluate_command, recommend_command, similar_command, audience_command,
        predict_command, explain_command, extend_command, export_command, nmf_command, polar_command,
        align_command, sequence_command, split_command, generate_command, info_command}) {
    commands.push_back(make(session));
  }
  // Parsing comes first, because the job is joined with options that it sets.
  Parsed parsed;
  std::exception_ptr failure;
  try {
    parsed = parse(commands, arguments);
  } catch (const InputError&) {
    failure = std::current_exception();
  }
  session.job_file = std::move(parsed.job_file);
  const Command printing{"--help or --version", "", {}, [&] { session.print(parsed.text); }, on_one_rank};
  const Command& command = parsed.command != nullptr ? *parsed.command : printing;
  if (failure || command.uses_ranks()) {
    agree_on_errors(session.ranks(), [&] {
      if (failure) std::rethrow_exception(failure);
    });
    agree_on_job(session.ranks(), command.name, command.options);
  } else if (!session.speaks()) {
    return;
  }
  if (session.speaks())
    std::ranges::for_each(session.job_file.warnings(command.name), session.observer().on_warning);
  command.run();
}

int status_of(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return kBadInput;
  if (dynamic_cast<const Rejected*>(&error) != nullptr) return kRejected;
  return dynamic_cast<const Stopped*>(&error) != nullptr ? kStopped : kFailed;
}

}  // namespace
}  // namespace halfstep::cli

int main(int argc, char** argv) try {
  halfstep::cli::listen_for_usr1();
  halfstep::cli::Session session;
  try {
    halfstep::cli::run(session, std::span(argv, argc));
    return 0;
  } catch (const std::exception& error) {
    const int status = halfstep::cli::status_of(error);
    halfstep::end_failed_job(session.ranks_if_joined(), error, status,
                             [&](const std::string& message) { session.print_error(message); });
    return status;
  }
} catch (...) {
  return halfstep::cli::kFailed;  // not even the message could be printed
}

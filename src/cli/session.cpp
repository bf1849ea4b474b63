#include "cli/session.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "halfstep/error.hpp"
#include "halfstep/ranks.hpp"

namespace halfstep::cli {

Session::Session() {
  // A write then fails with its reason, where these signals would end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // With stderr closed, the next file to be opened would get its number, and the progress.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

OptionTable Session::output_options() {
  return {{"json", json, "Print the result as one JSON object", OptionGroup::kOutput},
          {"quiet", quiet, "Print no progress, only warnings and results", OptionGroup::kOutput}};
}

OptionTable Session::device_options() {
  OptionTable options = training_options();
  std::erase_if(options, [](const Option& option) {
    return option.name == "memory-limit" || option.name == "placement";
  });
  return options;
}

OptionTable Session::training_options() {
  return joined({table_of(device_), table_of(job_), output_options()});
}

Communicator& Session::ranks() {
  if (!ranks_) ranks_ = join_job(job_);
  return *ranks_;
}

void Session::prefer_cpu() {
  prefers_cpu_ = device_.device == Device::kAuto;
  if (prefers_cpu_) device_.device = Device::kCpu;
}

Context& Session::context() {
  if (context_) return *context_;
  ranks();
  Context& made = context_.emplace(device_, ranks_);
  note(fmt::format("device: {}{}", prefers_cpu_ ? "cpu, since this needs no GPU" : made.description(),
                   made.ranks() > 1 ? fmt::format("; {} ranks", made.ranks()) : ""));
  if (speaks() && !made.warning().empty()) observer().on_warning(made.warning());
  return made;
}

bool Session::speaks() {
  const std::optional<int> given = ranks_ ? std::nullopt : rank_by_launcher();
  return (given ? *given : rank_in(ranks())) == 0;
}

double Session::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

JobObserver Session::observer() {
  return {.on_note = [this](const std::string& text) { note(text); },
          .on_warning = [this](const std::string& text) { print_aside("warning: " + text); },
          .on_iteration =
              [this](const Iteration& iteration, int most) {
                if (!quiet) progress_.show(iteration, most);
              },
          .on_progress =
              [this](const Transfer& transfer) {
                if (!quiet) progress_.show(transfer);
              }};
}

void Session::note(const std::string& text) {
  if (speaks() && !quiet) print_aside(text);
}

void Session::print(std::string_view text) {
  if (!speaks()) return;
  progress_.end_line();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw Error("cannot write the output: " + std::generic_category().message(errno));
}

void Session::print_error(const std::string& message) { print_aside("halfstep: " + message); }

void Session::print_aside(const std::string& line) {
  progress_.end_line();
  put_on_stderr(line + '\n');
}

}  // namespace halfstep::cli

#include "cli/session.hpp"

#include <charconv>
#include <cmath>
#include <cstdio>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "tables/records.hpp"

namespace halfstep::cli {

namespace {

/// K, M, G and T are powers of 1024, as in Slurm and Docker, with or without B or iB after them.
std::size_t to_bytes(const std::string& size) {
  double number = 0;
  const char* end = std::from_chars(size.data(), size.data() + size.size(), number).ptr;
  std::string unit;
  for (const unsigned char letter : trimmed(end)) unit += static_cast<char>(std::toupper(letter));
  const std::size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit[0]) + 1;
  unit.erase(0, power > 0 ? 1 : 0);
  number = std::ldexp(number, static_cast<int>(10 * power));
  if (!(number >= 1 && number < 1e19) || !(unit.empty() || unit == "B" || (power > 0 && unit == "IB"))) {
    refuse("--memory-limit needs a size such as 500M or 8G, not '{}'", size);
  }
  return static_cast<std::size_t>(number);
}

}  // namespace

Options Session::device_options() {
  return {
      {"--device", choice(device_.device), "Where to run. auto takes a GPU if every rank has one"},
      {"--threads", &device_.threads, "CPU threads of a rank; 0 takes its share of the cores"},
      {"--deadline", &job_.deadline_seconds, "Seconds to wait for another rank before ending the job"},
      {"--share-gpu", turns_on(device_.share_gpu),
       "Let ranks share a GPU, which is slow and meant for testing"},
      {"--no-overlap", turns_off(device_.overlap), "Exchange factors after each solve, not during it"},
      {"--portable-kernels", turns_on(device_.portable_kernels),
       "Use Ampere's tensor-core instructions on Hopper too"},
  };
}

Options Session::reading_options() {
  return {
      {"--user-column", &reading.user_column, "The users' column, by name or by number from 1"},
      {"--item-column", &reading.item_column, "The items' column"},
      {"--value-column", &reading.value_column, "The column of ratings or counts, or none"},
      {"--time-column", &reading.time_column, "The column of times, or none"},
      {"--separator", &reading.separator, "One character, ::, tab or space; found from the file by default"},
      {"--header", turns_on(reading.header), "The first row names the columns"},
      {"--no-header", turns_off(reading.header), "The first row is data"},
      {"--decimal-comma", turns_on(reading.decimal_comma), "Values are written as 3,5"},
      {"--decimal-point", turns_off(reading.decimal_comma), "Values are written as 3.5"},
      {"--skip-bad-rows", turns_on(reading.skip_bad_rows),
       "Leave out rows that cannot be read, and count them"},
  };
}

Options Session::output_options() {
  return {
      {"--json", turns_on(json), "Print the result as one JSON object"},
      {"--quiet", turns_on(quiet), "Print no progress, only warnings and results"},
  };
}

Communicator& Session::ranks() {
  if (!ranks_) ranks_ = join_job(job_);
  return *ranks_;
}

Context& Session::context() {
  if (context_) return *context_;
  const int count = ranks().size();
  collectively(ranks(), [&] {
    if (!memory_limit.empty()) device_.memory_limit = to_bytes(memory_limit);
  });
  Context& made = context_.emplace(device_, ranks_);
  note(fmt::format("device: {}{}", made.description(), count > 1 ? fmt::format("; {} ranks", count) : ""));
  return made;
}

Command& Session::configure(const std::string& command, ReadOptions& its_reading) {
  const auto own = std::tuple(reading, device_, job_, json, quiet);
  Command& configured = parse_table(command);
  its_reading = reading;
  std::tie(reading, device_, job_, json, quiet) = own;
  return configured;
}

bool Session::speaks() { return ranks().rank() == 0; }

void Session::note(const std::string& text) {
  if (speaks() && !quiet) fmt::print(stderr, "{}\n", text);
}

void Session::warn(const std::string& text) {
  if (speaks()) warn_from_any_rank(text);
}

void Session::warn_from_any_rank(const std::string& text) { fmt::print(stderr, "warning: {}\n", text); }

void Session::print(std::string_view text) {
  if (!speaks()) return;
  fmt::print("{}", text);
  if (std::fflush(stdout) != 0) fail("cannot write the output");
}

}  // namespace halfstep::cli

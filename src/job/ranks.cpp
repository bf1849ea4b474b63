#include "halfstep/ranks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "base/host_memory.hpp"
#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "halfstep/option_tables.hpp"
#include "io/input_files.hpp"

namespace halfstep {
namespace {

// An option that is in none of these lists must have the same value on every rank.

/// These suit a rank to its host, or concern only what rank 0 prints.
constexpr std::array kOwn{"device",   "threads", "memory-limit", "share-gpu", "portable-kernels",
                          "deadline", "quiet",   "json",         "log"};
/// Hosts may mount the same files in different places. Where several ranks read these, their reader compares
/// them.
constexpr std::array kPaths{"data",           "validation", "test",       "train",    "pairs",
                            "model",          "to",         "warm-start", "align-to", "output",
                            "checkpoint-dir", "against",    "per-user"};
/// Paths too, of files that any rank may read alone, so that their reader cannot compare them.
constexpr std::array kReadAlone{"history", "allow", "block", "matrix", "start-w", "start-h"};

bool is_among(const Option& option, std::span<const char* const> names) {
  return std::ranges::find(names, option.name) != names.end();
}

std::vector<std::string> paths_of(const Option& option) {
  if (option.field.kind == OptionKind::kList) return std::get<std::vector<std::string>>(option.field.get());
  return option.text().empty() ? std::vector<std::string>() : std::vector{option.text()};
}

std::string compared_value(const Option& option) {
  if (!is_among(option, kPaths) && !is_among(option, kReadAlone))
    return option.text().empty() ? "none" : fmt::format("'{}'", option.text());
  const std::size_t count = paths_of(option).size();
  return count == 0 ? "none" : fmt::format("{} path{}", count, count == 1 ? "" : "s");
}

/// A rank need not have a matrix that is dealt to another. One that lacks a file of its own says so later.
void compare_where_seen(Communicator& ranks, const std::filesystem::path& path) {
  if (any_rank(ranks, access(path.c_str(), R_OK) != 0)) return;
  const InputFiles agreed(ranks, std::span(&path, 1));
}

}  // namespace

int rank_in(const Communicator& ranks) { return ranks.rank(); }

void agree_on_job(Communicator& ranks, const std::string& command, std::span<const Option> options) {
  std::vector<Term> terms{{"version", "the version", fmt::format("halfstep {}", HALFSTEP_VERSION)},
                          {"command", "the command", command}};
  for (const Option& option : options) {
    if (is_among(option, kOwn)) continue;
    terms.push_back(
        {"--" + option.name, fmt::format("{} of {}", option.flag(), command), compared_value(option)});
  }
  agree_on_terms(ranks, terms);
  for (const Option& option : options) {
    if (ranks.size() == 1 || !is_among(option, kReadAlone)) continue;
    for (const std::string& path : paths_of(option)) compare_where_seen(ranks, path);
  }
}

void agree_on_errors(Communicator& ranks, const std::function<void()>& step) { collectively(ranks, step); }

void end_failed_job(Communicator* ranks, const std::exception& error, int status,
                    const std::function<void(const std::string&)>& say) {
  const char* message =
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? kOutOfHostMemory : error.what();
  if (ranks == nullptr || ranks->size() == 1 || dynamic_cast<const OnEveryRank*>(&error) != nullptr) {
    if (ranks == nullptr || ranks->rank() == 0) say(message);
    return;
  }
  // If several ranks have met the error, the lowest speaks first and its abort silences the rest.
  std::this_thread::sleep_for(std::chrono::duration<double>(1.5 * std::log2(1.0 + ranks->rank())));
  say(fmt::format("rank {}: {}", ranks->rank(), message));
  ranks->abort(status);
}

}  // namespace halfstep

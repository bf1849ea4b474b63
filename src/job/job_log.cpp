#include "job/job_log.hpp"

#include <fcntl.h>

#include <fstream>

#include "comm/collectives.hpp"
#include "halfstep/json.hpp"
#include "io/file.hpp"
#include "model/json_fields.hpp"
#include "model/provenance.hpp"

namespace halfstep {
namespace {

using json::Json;
using Warn = std::function<void(const std::string&)>;

class Log {
 public:
  Log(std::string path, Warn warn) : path_(std::move(path)), warn_(std::move(warn)) {}

  /// A line is one write to the file's end, so jobs may share a log. After a failure the next is still tried.
  void add(const char* event, const Json& details) {
    Json line{{"time", time_now()}, {"event", event}};
    line.update(details);
    try {
      const bool torn = !file_ && ends_within_a_line();
      if (!file_) open();
      file_.value().write((torn ? "\n" : "") + json::text_of(line) + '\n');
    } catch (const Error& error) {
      file_.reset();
      if (!std::exchange(warned_, true))
        warn_(fmt::format("{}; the job goes on without its log", error.what()));
    }
  }

  void add_failure(const std::exception& error) {
    const char* outcome = "failed";
    if (dynamic_cast<const InputError*>(&error) != nullptr) outcome = "refused";
    if (dynamic_cast<const Rejected*>(&error) != nullptr) outcome = "rejected";
    if (dynamic_cast<const Stopped*>(&error) != nullptr) outcome = "stopped";
    add("outcome", {{"outcome", outcome}, {"text", error.what()}});
  }

 private:
  /// As a full disk leaves it.
  [[nodiscard]] bool ends_within_a_line() const {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path_, absent)) return false;
    char last = '\n';
    std::ifstream(path_).seekg(-1, std::ios::end).get(last);
    return last != '\n';
  }

  void open() {
    // A pipe that nobody reads must not hold the job up.
    const int descriptor =
        ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (descriptor < 0) fail("cannot write {}: {}", path_, std::generic_category().message(errno));
    file_.emplace(path_, descriptor);
  }

  std::string path_;
  Warn warn_;
  std::optional<File> file_;
  bool warned_ = false;
};

JobObserver writing_to(Log& log, const JobObserver& observer) {
  JobObserver both = observer;
  both.on_note = [&](const std::string& text) {
    log.add("note", {{"text", text}});
    observer.on_note(text);
  };
  both.on_warning = [&](const std::string& text) {
    log.add("warning", {{"text", text}});
    observer.on_warning(text);
  };
  both.on_iteration = [&](const Iteration& iteration, int most) {
    log.add("iteration", Json::parse(format_history({iteration})));
    observer.on_iteration(iteration, most);
  };
  both.on_phase = [&](const std::string& phase, double seconds) {
    log.add("phase", {{"phase", phase}, {"seconds", seconds}});
    observer.on_phase(phase, seconds);
  };
  both.on_trial = [&](const Trial& trial, int number) {
    log.add("trial", Json::parse(format_trial(trial)));
    observer.on_trial(trial, number);
  };
  return both;
}

}  // namespace

TrainingResult logged(const Context& context, const std::string& path, const JobObserver& observer,
                      const std::function<TrainingResult(const JobObserver&)>& job) {
  if (path.empty()) return job(observer);
  const bool speaks = context.rank() == 0;
  Log log(path, observer.on_warning);
  if (speaks)
    log.add("start",
            {{"version", HALFSTEP_VERSION}, {"ranks", context.ranks()}, {"device", context.description()}});
  // Whoever made the context has shown it.
  if (speaks && !context.warning().empty()) log.add("warning", {{"text", context.warning()}});
  try {
    TrainingResult result = job(writing_to(log, observer));
    if (speaks) log.add("outcome", {{"outcome", "done"}, {"result", Json::parse(format_result(result))}});
    return result;
  } catch (const std::exception& error) {
    // Rank 0 never hears of an error that another rank met alone.
    if (speaks || dynamic_cast<const OnEveryRank*>(&error) == nullptr) log.add_failure(error);
    throw;
  }
}

void log_failure(const std::string& log, const std::exception& error) {
  if (!log.empty()) Log(log, [](const std::string&) {}).add_failure(error);
}

}  // namespace halfstep

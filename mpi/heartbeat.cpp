#include "mpi/heartbeat.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/stopwatch.hpp"

namespace halfstep {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kPeriod{0.1};
/// The program is about to exit, and waits for the last beats.
constexpr Seconds kClosingPeriod{0.001};
/// A beat and its answer take a few periods, and more while a connection is being made.
constexpr double kShortestFault = 2;

}  // namespace

Heartbeat::Heartbeat(MPI_Comm comm, std::vector<std::string> names) : comm_(comm), names_(std::move(names)) {
  MPI_Comm_rank(comm_, &rank_);
  links_.resize(rank_ == 0 ? names_.size() - 1 : 1);
  for (int peer = 1; rank_ == 0 && peer <= std::ssize(links_); ++peer) listen_to(peer);
  // A caller may finalise MPI at any time. MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while
  // all of MPI still works.
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* heartbeat, void* /*extra*/) -> int {
    static_cast<Heartbeat*>(heartbeat)->close();
    return MPI_SUCCESS;
  };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &finalize_key_, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, finalize_key_, this);
  thread_ = std::thread(&Heartbeat::run, this);
}

Heartbeat::~Heartbeat() {
  stop();
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Comm_delete_attr(MPI_COMM_SELF, finalize_key_);
}

std::optional<std::string> Heartbeat::fault(double seconds) const {
  seconds = std::max(seconds, kShortestFault);
  const std::scoped_lock lock(lock_);
  if (news_.longest_silence > seconds)
    return fmt::format("{} has died or is frozen", names_[news_.most_silent]);
  if (news_.least_waited > seconds)
    return "every rank is alive and waiting, so the network has failed or needs a longer --deadline";
  return std::nullopt;
}

bool Heartbeat::close() {
  std::unique_lock lock(lock_);
  if (stopping_) return news_.last;
  closing_ = true;
  set_waiting(true);
  changed_.notify_all();
  changed_.wait(lock,
                [&] { return news_.last || news_.longest_silence > std::max(patience_, kShortestFault); });
  lock.unlock();
  stop();
  if (news_.last) MPI_Comm_free(&comm_);
  return news_.last;
}

void Heartbeat::stop() {
  std::unique_lock lock(lock_);
  stopping_ = true;
  lock.unlock();
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Heartbeat::run() {
  Stopwatch watch;
  Beat own;
  News known;
  for (std::uint64_t wait = 0; !known.last;) {
    // Time in which this thread did not run counts against no one, so a job can be suspended as a whole.
    const double passed = std::min(watch.lap(), 2 * kPeriod.count());
    const std::uint64_t before = std::exchange(wait, wait_.load());
    own.waited = wait != 0 && wait == before ? own.waited + passed : 0;
    known = rank_ == 0 ? answer(own, passed) : report(own, passed, known);

    std::unique_lock lock(lock_);
    news_ = known;
    changed_.notify_all();
    changed_.wait_for(lock, closing_ ? kClosingPeriod : kPeriod,
                      [&] { return stopping_ || closing_ != own.closing; });
    if (stopping_) return;
    own.closing = closing_;
  }
}

bool Heartbeat::Link::finished() {
  int all = 0;
  MPI_Testall(static_cast<int>(requests.size()), requests.data(), &all, MPI_STATUSES_IGNORE);
  return all != 0;
}

void Heartbeat::listen_to(int peer) {
  Link& link = links_[peer - 1];
  MPI_Irecv(&link.beat, sizeof(Beat), MPI_BYTE, peer, 0, comm_, &link.requests.back());
}

Heartbeat::News Heartbeat::answer(const Beat& own, double passed) {
  News news{.least_waited = own.waited, .last = own.closing};
  std::vector<int> due;
  bool over = true;
  for (int peer = 1; peer <= std::ssize(links_); ++peer) {
    Link& link = links_[peer - 1];
    const bool finished = link.finished();
    over = over && finished && link.news.last;
    link.silence = finished ? 0 : link.silence + passed;
    if (finished && !link.news.last) {
      link.heard = link.beat;
      due.push_back(peer);
    }
    news.least_waited = std::min(news.least_waited, link.heard.waited);
    news.last = news.last && link.heard.closing;
    if (link.silence > news.longest_silence) {
      news.longest_silence = link.silence;
      news.most_silent = peer;
    }
  }
  for (const int peer : due) {
    Link& link = links_[peer - 1];
    link.news = news;
    MPI_Isend(&link.news, sizeof(News), MPI_BYTE, peer, 0, comm_, &link.requests.front());
    if (!news.last) listen_to(peer);
  }
  news.last = over;
  return news;
}

Heartbeat::News Heartbeat::report(const Beat& own, double passed, News known) {
  Link& link = links_.front();
  if (!link.finished()) {
    link.silence += passed;
    return link.silence > known.longest_silence ? News{known.least_waited, link.silence, 0} : known;
  }
  link.silence = 0;
  known = link.news;
  if (known.last) return known;
  link.beat = own;
  MPI_Isend(&link.beat, sizeof(Beat), MPI_BYTE, 0, 0, comm_, &link.requests.front());
  MPI_Irecv(&link.news, sizeof(News), MPI_BYTE, 0, 0, comm_, &link.requests.back());
  return known;
}

}  // namespace halfstep

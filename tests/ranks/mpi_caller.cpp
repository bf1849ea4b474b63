// A C++ program that uses join_job() in the way that its argument names. test_mpi_callers.py runs it on two
// ranks.

#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "halfstep/halfstep.hpp"
#include "halfstep/job.hpp"
#include "halfstep/ranks.hpp"

namespace halfstep::test {
namespace {

/// Prints a factor of a model that all ranks train together.
void train_and_print(Context& context) {
  const Model model = train(context, generate({"small", 60, 40, 700, {0.6, 30}, {0.6, 50}}), {.factors = 4});
  if (context.rank() == 0) std::printf("%d ranks: %a\n", context.ranks(), model.users.factors.at(0));
}

/// With a receive of its own outstanding, which would take any message of ours on MPI_COMM_WORLD.
template <int Level>
void start_mpi_first(const ContextOptions& options) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, Level, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  for (int round = 0; round < 2; ++round) {
    Context context(options, join_job());
    train_and_print(context);
  }
  MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (received != 1 - rank) throw Error("the caller's message was lost");
  MPI_Finalize();
}

void outlive_a_context(const ContextOptions& options) {
  const std::shared_ptr<Communicator> ranks = join_job();
  Context first(options, ranks);
  if (first.rank() == 1) download(first, Matrix<float>(first, {1, 1, {1}}));
  {
    Context second(options, ranks);
    train_and_print(first);
    train_and_print(second);
  }
  train_and_print(first);
}

void join_twice(const ContextOptions& options) {
  std::optional<Context> first(std::in_place, options, join_job());
  Context second(options, join_job());
  train_and_print(*first);
  first.reset();
  train_and_print(second);
}

void join_too_late(const ContextOptions& /*options*/) {
  join_job();
  join_job();
}

/// While the job, and so its heartbeat, is still there.
void end_mpi_early(const ContextOptions& options) {
  Context context(options, join_job());
  train_and_print(context);
  MPI_Finalize();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
}

void keep_a_rank_busy(const ContextOptions& options) {
  Context context(options, join_job({.deadline_seconds = 2}));
  if (context.rank() == 1) std::this_thread::sleep_for(std::chrono::seconds(4));
  train_and_print(context);
}

void keep_a_rank_busy_without_threads(const ContextOptions& options) {
  MPI_Init(nullptr, nullptr);
  Context context(options, join_job({.deadline_seconds = 2}));
  if (context.rank() == 1) std::this_thread::sleep_for(std::chrono::hours(1));
  train_and_print(context);
}

/// Both ranks stay alive, and each waits for the other in a job of its own.
void wait_for_each_other(const ContextOptions& /*options*/) {
  const std::array jobs{join_job({.deadline_seconds = 2}), join_job({.deadline_seconds = 2})};
  agree_on_errors(*jobs.at(rank_in(*jobs[0])), [] {});
}

void freeze_at_the_end(const ContextOptions& /*options*/) {
  const std::shared_ptr<Communicator> ranks = join_job({.deadline_seconds = 2});
  if (rank_in(*ranks) == 1) std::raise(SIGSTOP);
}

void lose_a_rank(const ContextOptions& options) {
  Context context(options, join_job({.deadline_seconds = 2}));
  if (context.rank() == 1) {
    std::raise(SIGSTOP);
    std::this_thread::sleep_for(std::chrono::hours(1));  // mpirun wakes it before it kills it
  }
  try {
    train_and_print(context);
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  join_job();
}

}  // namespace
}  // namespace halfstep::test

int main(int argc, char** argv) try {
  namespace test = halfstep::test;
  const std::vector<std::string> words(argv, argv + argc);
  const std::map<std::string, void (*)(const halfstep::ContextOptions&)> ways{
      {"start_mpi_first", test::start_mpi_first<MPI_THREAD_SINGLE>},
      {"start_mpi_first_with_threads", test::start_mpi_first<MPI_THREAD_MULTIPLE>},
      {"end_mpi_early", test::end_mpi_early},
      {"keep_a_rank_busy", test::keep_a_rank_busy},
      {"keep_a_rank_busy_without_threads", test::keep_a_rank_busy_without_threads},
      {"wait_for_each_other", test::wait_for_each_other},
      {"freeze_at_the_end", test::freeze_at_the_end},
      {"outlive_a_context", test::outlive_a_context},
      {"join_twice", test::join_twice},
      {"join_too_late", test::join_too_late},
      {"lose_a_rank", test::lose_a_rank}};
  ways.at(words.at(1))({.device = halfstep::named<halfstep::Device>(words.at(2)).value(), .share_gpu = true});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

// A C++ program that uses join_job() in the way that its argument names. test_mpi_callers.py runs it on two
// ranks.

#include <mpi.h>

#include <cstdio>
#include <map>
#include <thread>

#include "halfstep/halfstep.hpp"
#include "halfstep/job.hpp"

namespace halfstep::test {
namespace {

/// Prints a factor of a model that all ranks train together.
void train_and_print(Context& context) {
  const Model model = train(context, generate({"small", 60, 40, 700, {0.6, 30}, {0.6, 50}}), {.factors = 4});
  if (context.rank() == 0) std::printf("%d ranks: %a\n", context.ranks(), model.users.factors.at(0));
}

/// With a receive of its own outstanding, which would take any message of ours on MPI_COMM_WORLD.
void start_mpi_first(const ContextOptions& options) {
  MPI_Init(nullptr, nullptr);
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

void lose_a_rank(const ContextOptions& options) {
  Context context(options, join_job({.deadline_seconds = 2}));
  if (context.rank() == 1) std::this_thread::sleep_for(std::chrono::hours(1));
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
      {"start_mpi_first", test::start_mpi_first},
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

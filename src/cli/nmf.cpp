#include "halfstep/nmf.hpp"

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/stage.hpp"
#include "comm/collectives.hpp"
#include "data/cells.hpp"
#include "data/renumber.hpp"
#include "halfstep/matrix_files.hpp"
#include "model/results.hpp"

namespace halfstep::cli {
namespace {

std::string history_text(const std::vector<NmfIteration>& history) {
  std::string text;
  for (const NmfIteration& step : history) {
    text += Json{{"iteration", step.iteration}, {"seconds", step.seconds},
                 {"loss", step.objective},      {"objective_change", step.objective_change},
                 {"w_change", step.w_change},   {"h_change", step.h_change}}
                .dump() +
            '\n';
  }
  return text;
}

/// Gives a Matrix Market file's empty rows and columns their ids too,
/// so that W and H have the shape that it states.
void fill_in_ids(Interactions& data, const MatrixFile& file) {
  if (std::max(file.rows, file.columns) > (Offset{1} << 28))
    refuse("a Matrix Market file may have at most 2^28 rows and columns for NMF");
  const auto from_one = [](Offset count) {
    return Ids::numbered(static_cast<Index>(count + 1)).slice(1, static_cast<Index>(count + 1));
  };
  renumber(data, Ids::united(from_one(file.rows), data.users),
           Ids::united(from_one(file.columns), data.items));
}

class NmfCommand final : public Stage {
 public:
  explicit NmfCommand(Session& session) : Stage("nmf", "Factor a non-negative matrix, or ratings, as W H") {
    add({{"matrix", &inputs_, "A .npy, Matrix Market or ratings file; several are dealt out to the ranks",
          true}});
    add(output_options("The folder to write"));
    add({{"--factors", &nmf_.factors, "Columns of W, and rows of H"},
         {"--beta", &nmf_.beta, "Of the divergence: 2 is Euclidean, 1 Kullback-Leibler and 0 Itakura-Saito"},
         {"--solver", choice(nmf_.solver), "Multiplicative updates, or coordinate descent for beta 2"},
         {"--absent", choice(nmf_.absent), "What a cell without an entry is"},
         {"--start", choice(nmf_.start), "Where the factors start"},
         {"--start-w", &start_w_, "A matrix file to start W from instead"},
         {"--start-h", &start_h_, "The same for H"},
         {"--floor", &nmf_.floor, "The least value of a factor"},
         {"--iterations", &nmf_.iterations, "The most iterations"},
         {"--tolerance", &nmf_.tolerance, "Stop when the objective changes by less than this share"},
         {"--factor-tolerance", &nmf_.factor_tolerance,
          "Stop when W and H both change by less than this share"},
         {"--seconds", &nmf_.seconds, "Stop after this long; 0 for no limit"},
         {"--seed", &nmf_.seed, "Of the starting factors"},
         dtype_option(dtype_),
         {"--precision", choice(nmf_.precision),
          "On a GPU, mixed makes passes over all cells of float32 in TF32"}});
    add(session.reading_options());
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override {
    print(
        session, deal(session, tasks_for(inputs_), [&](const Task& task) {
          const std::optional<MatrixFile> file = inspect_matrix(task.input);
          if (file && !file->sparse) {
            const bool precise = dtype_ == Dtype::kAuto ? file->precise : dtype_ == Dtype::kFloat64;
            return precise ? factor<double>(session, task, read_matrix<double>(task.input))
                           : factor<float>(session, task, read_matrix<float>(task.input));
          }
          Interactions data = read_interactions(to_paths({task.input}), session.reading);
          if (file) fill_in_ids(data, *file);
          const std::string_view id = data.users[data.users.size() - 1];
          if (session.reading.user_column.empty() && id.find('.') != std::string_view::npos && to_number(id))
            refuse(
                "{} was read as ratings, and the user {} looks like a cell of a matrix. Save a dense matrix "
                "as .npy, or pass --user-column 1",
                task.input, shown(id));
          return factor_ratings(session, task, std::move(data));
        }));
  }

  [[nodiscard]] bool wants_shard() const override { return true; }

 private:
  void check_options() const override { validate(nmf_); }

  Json run_on(Session& session, const Trained& trained) override {
    on_first_rank(session.ranks(), [&] { remove_earlier_shards(); });
    std::vector<Task> tasks(session.ranks().size());
    for (std::size_t rank = 0; rank < tasks.size(); ++rank)
      tasks[rank] = {fmt::format("the users of rank {}", rank),
                     std::filesystem::path(output) / fmt::format("rank-{}", rank)};
    return deal(session, tasks, [&](const Task& task) {
      return trained.shard->entries.empty() ? Json() : factor_ratings(session, task, *trained.shard);
    });
  }

  /// An earlier run may have had more ranks. prepare() has refused them if they may not be replaced.
  void remove_earlier_shards() const {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(output, absent)) {
      if (!entry.path().filename().string().starts_with("rank-")) continue;
      check_results_destination(entry, if_exists());
      std::filesystem::remove_all(entry);
    }
  }

  Json factor_ratings(Session& session, const Task& task, Interactions data) const {
    return dtype_ == Dtype::kFloat64 ? factor<double>(session, task, std::move(data))
                                     : factor<float>(session, task, std::move(data));
  }

  template <class T, class Input>
  Json factor(Session& session, const Task& task, Input&& input) const {
    Progress progress(session, nmf_.iterations);
    NmfSetup<T> setup{.on_iteration = [&](const NmfIteration& step) {
      progress.show({step.iteration, step.seconds, step.objective});
    }};
    if (!start_w_.empty()) setup.w = read_matrix<T>(start_w_);
    if (!start_h_.empty()) setup.h = read_matrix<T>(start_h_);
    try {
      return save(task, nmf(session.context(), std::forward<Input>(input), nmf_, setup));
    } catch (const InputError& error) {
      refuse("{}: {}", task.input, error.what());
    }
  }

  template <class T>
  [[nodiscard]] Json save(const Task& task, const NmfModel<T>& result) const {
    return save(task, result.factors, &result.model);
  }

  template <class T>
  [[nodiscard]] Json save(const Task& task, const Nmf<T>& result, const Model* model = nullptr) const {
    save_results({{"W.npy", npy_file(result.w)},
                  {"H.npy", npy_file(result.h)},
                  {"history.jsonl", {history_text(result.history), {}}}},
                 model, task.output, if_exists());
    std::vector<Iteration> times;
    times.reserve(result.history.size());
    for (const NmfIteration& step : result.history) times.push_back({.seconds = step.seconds});
    return {{"rows", result.w.rows},
            {"columns", result.h.columns},
            {"factors", nmf_.factors},
            {"iterations", result.history.size()},
            {"objective", result.objective},
            {"stopped_by", name_of(result.stop)},
            {"seconds_per_iteration", median_seconds(times)},
            {"summary", fmt::format("objective {:.6g} after {} iterations, stopped by {}", result.objective,
                                    result.history.size(), name_of(result.stop))}};
  }

  std::vector<std::string> inputs_;
  NmfOptions nmf_;
  std::string start_w_;
  std::string start_h_;
  Dtype dtype_ = Dtype::kAuto;
};

}  // namespace

std::unique_ptr<Command> nmf_command(Session& session) { return std::make_unique<NmfCommand>(session); }

}  // namespace halfstep::cli

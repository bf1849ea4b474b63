#include "halfstep/polar.hpp"

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "cli/commands.hpp"
#include "cli/stage.hpp"
#include "halfstep/matrix_files.hpp"
#include "model/results.hpp"

namespace halfstep::cli {
namespace {

class Polar final : public Stage {
 public:
  explicit Polar(Session& session)
      : Stage("polar", "Factor a matrix as Q H, with Q orthonormal and H positive semidefinite") {
    add({{"matrix", &inputs_, "A .npy or Matrix Market file; several are dealt out to the ranks", true}});
    add(output_options("The folder to write"));
    add({{"--method", choice(polar_.method), "newton needs a square matrix that is not singular"},
         {"--no-h", turns_off(with_h_), "Write Q alone"},
         dtype_option(dtype_)});
    add(session.device_options());
    add(session.output_options());
  }

  void run(Session& session) override { print(session, decompose_all(session, inputs_)); }

 private:
  Json run_on(Session& session, const Trained& trained) override {
    const std::filesystem::path model = trained.model;
    return decompose_all(session, inputs_.empty() ? std::vector<std::string>{model / "user_factors.npy",
                                                                             model / "item_factors.npy"}
                                                  : inputs_);
  }

  Json decompose_all(Session& session, const std::vector<std::string>& inputs) const {
    return deal(session, tasks_for(inputs), [&](const Task& task) {
      const bool precise = dtype_ == Dtype::kAuto ? inspect_matrix(task.input).value_or(MatrixFile()).precise
                                                  : dtype_ == Dtype::kFloat64;
      return precise ? decompose<double>(session.context(), task) : decompose<float>(session.context(), task);
    });
  }

  template <class T>
  [[nodiscard]] Json decompose(Context& context, const Task& task) const {
    const Matrix<T> a(context, read_matrix<T>(task.input));
    const Matrix<T> q(context, a.rows, a.columns);
    const Matrix<T> h(context, with_h_ ? a.columns : 0, a.columns);
    const Stopwatch watch;
    PolarReport report;
    try {
      report = polar<T>(context, a, q, h, polar_);
    } catch (const InputError& error) {
      refuse("{}: {}", task.input, error.what());
    }
    const double seconds = watch.seconds();

    const HostMatrix<T> host_q = download(context, q);
    const HostMatrix<T> host_h = download(context, h);
    ResultFiles files{{"Q.npy", npy_file(host_q)}};
    if (with_h_) files["H.npy"] = npy_file(host_h);
    save_results(files, nullptr, task.output, if_exists());
    return {{"rows", a.rows},
            {"columns", a.columns},
            {"method", name_of(report.method)},
            {"iterations", report.iterations},
            {"residual", report.residual},
            {"orthogonality", report.orthogonality},
            {"seconds", seconds},
            {"summary",
             fmt::format("{} iterations of {}; residual {:.1e}, orthogonality {:.1e}", report.iterations,
                         name_of(report.method), report.residual, report.orthogonality)}};
  }

  std::vector<std::string> inputs_;
  PolarOptions polar_;
  bool with_h_ = true;
  Dtype dtype_ = Dtype::kAuto;
};

}  // namespace

std::unique_ptr<Command> polar_command(Session& session) { return std::make_unique<Polar>(session); }

}  // namespace halfstep::cli

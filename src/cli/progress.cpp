#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "halfstep/observer.hpp"

namespace halfstep::cli {

void Progress::show(const Iteration& iteration, int most) {
  std::string scores = iteration.validation ? iteration.validation->summary() + "  " : "";
  if (iteration.held_out_loss) scores = fmt::format("held out {:.6g}  ", *iteration.held_out_loss);
  const std::string figures = fmt::format("{}/{}  loss {:.6g}  {}{}", iteration.iteration, most,
                                          iteration.loss, scores, duration_text(iteration.seconds));
  if (isatty(STDERR_FILENO) != 1) return fmt::print(stderr, "iteration {}\n", figures);

  if (iteration.iteration <= drawn_) end_line();  // the next matrix gets a bar of its own
  constexpr Offset kWidth = 24;
  const Offset done = kWidth * iteration.iteration / most;
  fmt::print(stderr, "\r[{}{}] {}\x1b[K", std::string(done, '#'), std::string(kWidth - done, '.'), figures);
  drawn_ = iteration.iteration;
}

void Progress::end_line() {
  if (std::exchange(drawn_, 0) > 0) std::fputc('\n', stderr);
}

}  // namespace halfstep::cli

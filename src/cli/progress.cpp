#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace halfstep::cli {

Progress::Progress(Session& session, int iterations)
    : session_(session),
      iterations_(iterations),
      draws_bar_(session.speaks() && !session.quiet && isatty(STDERR_FILENO) == 1) {}

void Progress::show(const Iteration& iteration) {
  std::string scores = iteration.validation ? iteration.validation->summary() + "  " : "";
  if (iteration.held_out_loss) scores = fmt::format("held out {:.6g}  ", *iteration.held_out_loss);
  const std::string figures = fmt::format("{}/{}  loss {:.6g}  {}{}", iteration.iteration, iterations_,
                                          iteration.loss, scores, duration_text(iteration.seconds));
  if (!draws_bar_) return session_.note("iteration " + figures);
  constexpr Offset kWidth = 24;
  const Offset done = kWidth * iteration.iteration / iterations_;
  fmt::print(stderr, "\r[{}{}] {}\x1b[K", std::string(done, '#'), std::string(kWidth - done, '.'), figures);
  line_open_ = true;
}

void Progress::end_line() {
  if (std::exchange(line_open_, false)) std::fputc('\n', stderr);
}

std::string duration_text(double seconds) {
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

}  // namespace halfstep::cli

#include "cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <utility>

namespace halfstep::cli {
namespace {

std::string bar(Offset done, Offset total) {
  constexpr Offset kWidth = 24;
  const Offset filled = kWidth * done / total;
  return fmt::format("[{}{}]", std::string(filled, '#'), std::string(kWidth - filled, '.'));
}

std::string size_text(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.1f} GB", bytes / 1e9);
}

/// In place of the cursor's line. A longer one would wrap, and leave its start behind.
void redraw(std::string_view line) {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
    line = line.substr(0, window.ws_col - 1);
  put_on_stderr(fmt::format("\r{}\x1b[K", line));
}

}  // namespace

void put_on_stderr(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void Progress::show(const Iteration& iteration, int most) {
  std::string scores = iteration.validation ? iteration.validation->summary() + "  " : "";
  if (iteration.held_out_loss) scores = fmt::format("held out {:.6g}  ", *iteration.held_out_loss);
  const std::string figures = fmt::format("{}/{}  loss {:.6g}  {}{}", iteration.iteration, most,
                                          iteration.loss, scores, duration_text(iteration.seconds));
  if (isatty(STDERR_FILENO) != 1) return put_on_stderr(fmt::format("iteration {}\n", figures));

  if (iteration.iteration <= drawn_) end_line();  // the next matrix gets a bar of its own
  iteration_line_ = fmt::format("{} {}", bar(iteration.iteration, most), figures);
  redraw(iteration_line_);
  drawn_ = iteration.iteration;
}

void Progress::show(const Transfer& transfer) {
  constexpr std::chrono::milliseconds kPause(100);
  const auto& [action, done, total] = transfer;
  const Clock::time_point now = Clock::now();
  if (done == total) return wipe_transfer();
  if (done == 0) began_ = now;
  if ((done > 0 && now < next_drawing_) || isatty(STDERR_FILENO) != 1) return;
  // The first bytes are drawn at once, since they give the first rate.
  next_drawing_ = done == 0 ? now : now + kPause;

  std::string figures = fmt::format("{} {}", action, size_text(static_cast<double>(total)));
  if (done > 0) {
    const double rate = static_cast<double>(done) / std::chrono::duration<double>(now - began_).count();
    const auto left = static_cast<Offset>(std::ceil(static_cast<double>(total - done) / rate));
    figures += fmt::format("  {}/s  {}:{:02} left", size_text(rate), left / 60, left % 60);
  }
  redraw(bar(done, total) + ' ' + figures);
  transfer_drawn_ = true;
}

void Progress::wipe_transfer() {
  if (std::exchange(transfer_drawn_, false)) redraw(iteration_line_);
}

void Progress::end_line() {
  wipe_transfer();
  iteration_line_.clear();
  if (std::exchange(drawn_, 0) > 0) put_on_stderr("\n");
}

}  // namespace halfstep::cli

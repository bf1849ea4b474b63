#include "job/voice.hpp"

#include <fmt/format.h>

namespace halfstep {

JobObserver voice_of(const Context& context, const JobObserver& observer) {
  if (context.rank() == 0) return observer;
  return {.on_step = observer.on_step,
          .on_unsaved_work = observer.on_unsaved_work,
          .should_stop = observer.should_stop};
}

JobObserver own_voice_of(const Context& context, const JobObserver& observer) {
  JobObserver voice = voice_of(context, observer);
  voice.on_warning = observer.on_warning;
  return voice;
}

std::string duration_text(double seconds) {
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

}  // namespace halfstep

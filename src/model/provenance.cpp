#include "model/provenance.hpp"

#include <fmt/chrono.h>

#include "model/stored_options.hpp"

namespace halfstep {
namespace {

/// TOML writes these kinds of value as JSON does, except that its integers are signed and it escapes DEL.
std::string toml_of(const OptionValue& value) {
  const auto* count = std::get_if<std::uint64_t>(&value);
  if (count != nullptr && !std::in_range<std::int64_t>(*count)) return fmt::format("\"{}\"", *count);
  std::string text;
  for (const char byte : json::text_of(json::json_of(value)))
    text += byte == '\x7f' ? "\\u007f" : std::string{byte};
  return text;
}

template <class Options>
std::string job_of(std::string_view command, Options options) {
  return job_file_text(command, table_of(options));
}

}  // namespace

std::string time_now() {
  using std::chrono::system_clock;
  const auto now = system_clock::now();
  const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(now.time_since_epoch()).count();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(system_clock::to_time_t(now)), milliseconds % 1000);
}

std::string job_file_text(std::string_view command, const OptionTable& options) {
  std::string text = fmt::format(
      "# To make it again, where the paths below lead to its inputs: halfstep {0} --config job.toml --output "
      "NEW\n\n[{0}]\n",
      command);
  for (const Option& option : options) {
    const OptionValue value = option.field.get();
    if (option.text().empty() || value == OptionValue(false)) continue;
    if (option.name != "output" && option.name != "overwrite")
      text += fmt::format("{} = {}\n", option.name, toml_of(value));
  }
  return text;
}

Provenance provenance_to_save(const Model& model) {
  Provenance provenance = model.provenance;
  if (provenance.time.empty()) provenance.time = time_now();
  if (provenance.version.empty()) provenance.version = HALFSTEP_VERSION;
  if (!provenance.job.empty()) return provenance;
  provenance.job = model.network ? job_of("sequence", model.network->options)
                   : model.nmf   ? job_of("nmf", *model.nmf)
                                 : job_of("train", model.options);
  return provenance;
}

}  // namespace halfstep

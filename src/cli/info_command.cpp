#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "halfstep/json.hpp"

namespace halfstep::cli {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe_platform() {
  const Platform platform = find_platform();
  Json gpus = Json::array();
  for (const Gpu& gpu : platform.gpus) {
    gpus.push_back({{"name", gpu.name},
                    {"capability", fmt::format("{}.{}", gpu.capability / 10, gpu.capability % 10)},
                    {"memory_bytes", gpu.memory_bytes},
                    {"uuid", gpu.uuid}});
  }
  return {{"version", platform.version},
          {"cpu_instructions", platform.cpu_instructions},
          {"cuda", or_null(platform.cuda)},
          {"gpus", gpus},
          {"no_gpu_reason", or_null(platform.no_gpu_reason)},
          {"mpi", mpi_version()},
          {"nccl", or_null(nccl_version())}};
}

/// A line for each plain value, indented under the names of what holds it.
std::string as_text(const Json& object, int indent) {
  std::string text;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    const std::string label = std::string(indent, ' ') + item.key();
    if (value.is_structured() && !value.empty()) {
      text += label + '\n' + as_text(value, indent + 2);
    } else {
      text += fmt::format("{:<19}{}\n", label,
                          value.empty()       ? "none"
                          : value.is_string() ? value.get<std::string>()
                                              : value.dump());
    }
  }
  return text;
}

}  // namespace

Command info_command(Session& session) {
  const auto model = std::make_shared<std::string>();
  const auto describe = [model, &session] {
    const Json description =
        model->empty() ? describe_platform() : Json::parse(format_model(load_model(*model)));
    session.json ? print_json(session, description) : session.print(as_text(description, 0));
  };
  return {"info", "Check and describe a model, or describe this build and machine",
          joined({{{"model", *model, "A model folder", OptionGroup::kArguments}}, session.output_options()}),
          [describe, &session] { session.on_first_rank(describe); }};
}

}  // namespace halfstep::cli

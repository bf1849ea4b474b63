#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "comm/collectives.hpp"
#include "model/manifest.hpp"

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

Json describe_model(const Model& model) {
  Json description = Json::parse(format_manifest(model, {}));
  description.erase("crc32");
  description["loss"] = model.history.empty() ? Json() : Json(model.history.back().loss);
  return description;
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

class Info final : public Command {
 public:
  explicit Info(Session& session)
      : Command("info", "Check and describe a model, or describe this build and machine") {
    add({{"model", &model_, "A model folder"}});
    add(session.output_options());
  }

  void run(Session& session) override {
    on_first_rank(session.ranks(), [&] {
      const Json description = model_.empty() ? describe_platform() : describe_model(load_model(model_));
      session.json ? print_json(session, description) : session.print(as_text(description, 0));
    });
  }

 private:
  std::string model_;
};

}  // namespace

std::unique_ptr<Command> info_command(Session& session) { return std::make_unique<Info>(session); }

}  // namespace halfstep::cli

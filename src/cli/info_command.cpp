#include <fmt/format.h>

#include <cmath>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "halfstep/cluster_check.hpp"
#include "halfstep/description.hpp"
#include "halfstep/error.hpp"
#include "halfstep/file_jobs.hpp"
#include "halfstep/json.hpp"

namespace halfstep::cli {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe_platform() {
  const Platform platform = find_platform();
  constexpr const char* kNoNccl =
      "this halfstep was built without NCCL 2.14 or later, so a job can use only one GPU";
  const bool lacks_nccl = !platform.cuda.empty() && nccl_version().empty();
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
          {"driver", or_null(platform.driver)},
          {"gpus", gpus},
          {"no_gpu_reason", or_null(platform.no_gpu_reason)},
          {"mpi", mpi_version()},
          {"nccl", or_null(nccl_version())},
          {"no_nccl_reason", or_null(lacks_nccl ? kNoNccl : "")}};
}

Json describe_cluster(Session& session, const std::string& folder) {
  const ClusterCheck check = check_cluster(session.context(), folder);
  if (!check.shares_folder && session.speaks()) {
    session.observer().on_warning(
        fmt::format("the ranks do not share the folder '{}'. Rank 0 would write a model there alone, and a "
                    "job could not resume",
                    folder));
  }
  const auto in_gigabytes = [](std::optional<double> rate) {
    return rate ? Json(std::round(*rate / 1e6) / 1e3) : Json();
  };
  return {{"ranks", check.ranks},
          {"all_gather_gb_s", in_gigabytes(check.all_gather)},
          {"all_to_all_gb_s", in_gigabytes(check.all_to_all)},
          {"shares_folder", check.shares_folder}};
}

/// Ids may hold a terminal's control codes.
std::string printable(const Json& value) {
  std::string text = value.empty() ? "none" : value.is_string() ? value.get<std::string>() : value.dump();
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return text;
}

/// A line for each plain value, indented under the names of what holds it.
std::string as_text(const Json& object, int indent) {
  std::string text;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    const std::string label = std::string(indent, ' ') + item.key();
    if (value.is_structured() && !value.empty()) {
      text += label + '\n' + as_text(value, indent + 2);
    } else if (object.is_array()) {
      text += std::string(indent, ' ') + printable(value) + '\n';
    } else {
      text += fmt::format("{:<18} {}\n", label, printable(value));
    }
  }
  return text;
}

/// Also a model that has lost some of its files, or a path that leads nowhere. The manifest is looked for
/// last, so that a model that is being replaced is found missing or back again.
bool may_be_model(const std::filesystem::path& path) {
  using std::filesystem::exists;
  return exists(path / "item_factors.npy") || exists(path / "item_ids.txt") || !exists(path) ||
         exists(path / "model.json");
}

struct Subject {
  std::string first;
  DescriptionJob job{in_files({})};
  bool check = false;

  Json describe(Session& session) {
    std::vector<std::string>& paths = job.data.paths;
    if (check && !paths.empty()) throw InputError("--check takes one folder, and no data");
    if (check) return describe_cluster(session, first.empty() ? "." : first);
    if (paths.empty() && first.empty()) return describe_platform();
    if (paths.empty() && may_be_model(first)) return Json::parse(format_model(load_model(first)));
    if (!first.empty()) paths.insert(paths.begin(), first);
    return Json::parse(format_result(run_job(std::move(job), session.observer())));
  }
};

}  // namespace

Command info_command(Session& session) {
  const auto subject = std::make_shared<Subject>();
  const auto describe = [subject, &session] {
    const Json description = subject->describe(session);
    session.json ? print_json(session, description) : session.print(as_text(description, 0));
  };
  const OptionTable arguments{
      {"model", subject->first, "A model folder, or a file or folder of interactions",
       OptionGroup::kArguments},
      {"data", subject->job.data.paths, "Further files or folders of interactions", OptionGroup::kArguments},
      {"check", subject->check,
       "Try the ranks' devices and links, and whether they share the folder that is given, or this one"}};
  return {"info",
          "Show how data would be read, check and describe a model, or describe this build and machine",
          joined({arguments, table_of(subject->job.data.reading), session.device_options()}), describe,
          [subject] { return subject->check; }};
}

}  // namespace halfstep::cli

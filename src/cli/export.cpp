#include "halfstep/export.hpp"

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "comm/collectives.hpp"

namespace halfstep::cli {
namespace {

class Export final : public Command {
 public:
  explicit Export(Session& session)
      : Command("export", "Write a model's factors for `implicit` or for Spark") {
    add({{"model", &model_, "A model folder", true},
         {"--format",
          Choice{{"implicit", "parquet"},
                 [this](std::size_t i) { write_ = i == 0 ? export_implicit : export_parquet; },
                 ""},
          "An .npz file for `implicit`, or a folder of two Parquet tables", true},
         {"--output", &output_, "The file or folder to write", true}});
    add(session.output_options());
  }

  void run(Session& session) override {
    on_first_rank(session.ranks(), [&] {
      check_apart(output_, {model_});
      const Model model = load_model(model_);
      write_(model, output_);
      session.note(fmt::format("wrote {} users and {} items to {}", model.users.ids.size(),
                               model.items.ids.size(), output_));
      if (session.json)
        print_json(session, {{"users", model.users.ids.size()}, {"items", model.items.ids.size()}});
    });
  }

 private:
  std::string model_;
  std::string output_;
  void (*write_)(const Model&, const std::filesystem::path&) = nullptr;
};

}  // namespace

std::unique_ptr<Command> export_command(Session& session) { return std::make_unique<Export>(session); }

}  // namespace halfstep::cli

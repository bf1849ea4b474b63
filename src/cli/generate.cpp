#include "halfstep/generate.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "comm/collectives.hpp"

namespace halfstep::cli {
namespace {

class Generate final : public Command {
 public:
  explicit Generate(Session& session)
      : Command("generate", "Write synthetic ratings with the size and skew of a known data set") {
    Choice shapes{{}, [this](std::size_t i) { shape_ = kShapes.at(i); }, std::string(shape_.name)};
    for (const Shape& shape : kShapes) shapes.words.emplace_back(shape.name);
    add({{"--shape", shapes, "Which data set to imitate"},
         {"--output", &output_, "A .csv, .csv.gz or .parquet file to write", true},
         {"--entries", &entries_, "How many ratings; 0 for as many as the shape has"},
         {"--seed", &seed_, "Of the draw"}});
    add(session.output_options());
  }

  void run(Session& session) override {
    if (entries_ > 0) shape_ = shape_.with_entries(static_cast<Offset>(entries_));
    on_first_rank(session.ranks(), [&] { write_interactions(generate(shape_, seed_), output_); });
    session.note(fmt::format("wrote {} ratings of {} items by {} users to {}", shape_.entries, shape_.items,
                             shape_.users, output_));
    if (session.json)
      print_json(session, {{"users", shape_.users}, {"items", shape_.items}, {"entries", shape_.entries}});
  }

 private:
  Shape shape_ = kShapes[0];
  std::string output_;
  std::uint64_t entries_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace

std::unique_ptr<Command> generate_command(Session& session) { return std::make_unique<Generate>(session); }

}  // namespace halfstep::cli

#include "model/measures.hpp"

#include <sstream>

#include "model/json_fields.hpp"

namespace halfstep {
namespace {

using json::Json, json::Reader, json::Writer, json::read_metrics, json::write_metrics;

template <class Step, class Visit>
void each_measure(Step& iteration, const Visit& visit) {
  visit("iteration", iteration.iteration);
  visit("seconds", iteration.seconds);
  visit("loss", iteration.loss);
  visit("capped_rows", iteration.capped_rows);
  visit("rescued_rows", iteration.rescued_rows);
}

}  // namespace

std::string format_history(const std::vector<Iteration>& history) {
  std::string text;
  for (const Iteration& iteration : history) {
    Json line;
    each_measure(iteration, Writer{line});
    if (iteration.held_out_loss) line["held_out_loss"] = *iteration.held_out_loss;
    if (iteration.validation) write_metrics(*iteration.validation, line);
    text += line.dump() + '\n';
  }
  return text;
}

std::vector<Iteration> parse_history(const std::string& text) try {
  std::vector<Iteration> history;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    Json object{{"capped_rows", 0}, {"rescued_rows", 0}};  // NMF has neither
    object.update(json::parse(line));
    each_measure(history.emplace_back(), Reader{object});
    if (object.contains("held_out_loss")) history.back().held_out_loss = object.at("held_out_loss");
    if (object.contains("ndcg")) history.back().validation = read_metrics(object);
  }
  return history;
} catch (const Json::exception& error) {
  refuse("it is damaged: {}", error.what());
}

}  // namespace halfstep

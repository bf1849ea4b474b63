#include "job/gatekeeper.hpp"

#include <fmt/ranges.h>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "io/paths.hpp"
#include "model/manifest.hpp"
#include "model/model_share.hpp"
#include "query/evaluator.hpp"

namespace halfstep {
namespace {

constexpr const char* kBaseline = "baseline";

Verdict compared(const std::string& rival, const Metrics& own, const Metrics& other) {
  if (own.rmse && other.rmse) return {rival, "rmse", *own.rmse, *other.rmse};
  return {rival, "ndcg", own.ndcg, other.ndcg};
}

bool passes(const Verdict& verdict, double margin) {
  return verdict.metric == "rmse" ? verdict.of_model <= verdict.of_rival * (1 + margin)
                                  : verdict.of_model >= verdict.of_rival * (1 - margin);
}

std::string in_words(const Verdict& verdict) {
  return fmt::format("{} {:.6g} against {:.6g} for {}", verdict.metric, verdict.of_model, verdict.of_rival,
                     verdict.rival == kBaseline ? "the baseline" : "the model at " + verdict.rival);
}

}  // namespace

Gatekeeper::Gatekeeper(Context& context, const Gate& gate, Interactions validation, int k,
                       const Destination& destination, const JobObserver& voice)
    : context_(context), margin_(gate.margin), rows_(std::move(validation)), k_(k) {
  const ThreadScope threads(context.threads());
  rows_.values = std::ranges::max(gather_values(context.communicator(), rows_.values));
  for (const std::string& name : gate.must_beat) {
    if (name == kBaseline) {
      rivals_.push_back({name});
    } else {
      add_rival(name, destination, voice);
    }
  }
}

// The destination is empty on the first night, and may be damaged on any. Neither must keep a model out.
void Gatekeeper::add_rival(const std::string& folder, const Destination& destination,
                           const JobObserver& voice) {
  Communicator& ranks = context_.communicator();
  bool is_destination = false;
  bool absent = false;
  on_first_rank(ranks, [&] {
    is_destination = same_place(beside_folder(folder, ""), beside_folder(destination.folder, ""));
    absent = is_destination && (!std::filesystem::exists(folder) || std::filesystem::is_empty(folder));
  });
  if (any_rank(ranks, absent))
    return voice.on_note(fmt::format("there is no model at {} to beat yet", folder));
  try {
    const Model share = load_share(ranks, folder, SeenItems::kLoad);
    deal_users_like(ranks, rows_, share.users.ids);
    rivals_.push_back({folder, Evaluator(ranks, share, rows_, k_, UnknownRows::kMiss).of_model(context_)});
  } catch (const Damaged& error) {
    if (!any_rank(ranks, is_destination)) throw;
    voice.on_warning(fmt::format("the model to beat is left out: {}", error.what()));
  }
}

std::vector<Verdict> Gatekeeper::judge(ModelPart& part, const JobObserver& voice) {
  Communicator& ranks = context_.communicator();
  // With all the items' factors, a part is a share.
  Side other{{}, concatenate_on_all(ranks, part.items.factors), concatenate_on_all(ranks, part.items.bias)};
  const auto swap_items = [&] {
    std::swap(part.items.factors, other.factors);
    std::swap(part.items.bias, other.bias);
  };
  swap_items();
  deal_users_like(ranks, rows_, part.users.ids);
  const Evaluator evaluator(ranks, part, rows_, k_, UnknownRows::kMiss);
  const Metrics own = evaluator.of_model(context_);
  std::vector<Verdict> verdicts;
  verdicts.reserve(rivals_.size());
  for (const auto& [name, metrics] : rivals_)
    verdicts.push_back(compared(name, own, metrics ? *metrics : evaluator.of_baseline()));
  swap_items();

  std::vector<std::string> losses;
  for (const Verdict& verdict : verdicts) {
    if (passes(verdict, margin_)) {
      voice.on_note("good enough on the validation data: " + in_words(verdict));
    } else {
      losses.push_back(in_words(verdict));
    }
  }
  if (losses.empty()) return verdicts;
  throw Agreed<Rejected>(fmt::format(
      "the new model is not saved, since it is worse on the validation data{}: {}",
      margin_ > 0 ? fmt::format(" by more than --margin {:g}", margin_) : "", fmt::join(losses, "; ")));
}

}  // namespace halfstep

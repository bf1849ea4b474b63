#include "job/gatekeeper.hpp"

#include <fmt/ranges.h>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "io/paths.hpp"
#include "model/model_place.hpp"
#include "model/model_share.hpp"
#include "query/evaluator.hpp"

namespace halfstep {
namespace {

constexpr const char* kBaseline = "baseline";

/// While it lasts, a part has all the items' factors, which makes it a share.
class WholeItems {
 public:
  WholeItems(Communicator& ranks, ModelPart& part)
      : items_(part.items),
        other_{{}, concatenate_on_all(ranks, items_.factors), concatenate_on_all(ranks, items_.bias)} {
    swap_arrays();
  }
  WholeItems(const WholeItems&) = delete;
  WholeItems& operator=(const WholeItems&) = delete;
  ~WholeItems() { swap_arrays(); }

 private:
  void swap_arrays() noexcept {
    items_.factors.swap(other_.factors);
    items_.bias.swap(other_.bias);
  }

  Side& items_;
  Side other_;
};

template <class... Arguments>
[[noreturn]] void reject(fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
  throw Agreed<Rejected>("the new model is not saved, since " +
                         fmt::format(reason, std::forward<Arguments>(arguments)...));
}

bool passes(const Verdict& verdict, double margin) {
  return verdict.metric == "rmse" ? verdict.of_model <= verdict.of_rival * (1 + margin)
                                  : verdict.of_model >= verdict.of_rival * (1 - margin);
}

std::string in_words(const Verdict& verdict) {
  return fmt::format(
      "{} {:.6g} against {:.6g} for {}, on {} rows", verdict.metric, verdict.of_model, verdict.of_rival,
      verdict.rival == kBaseline ? "the baseline" : "the model at " + verdict.rival, verdict.rows);
}

}  // namespace

Gatekeeper::Gatekeeper(Context& context, const Gate& gate, const Destination& destination,
                       const JobObserver& voice)
    : context_(context), voice_(voice), margin_(gate.margin), least_data_(gate.least_data) {
  const ThreadScope threads(context.threads());
  for (const std::string& name : gate.must_beat) {
    const std::optional<std::string> rival = name == kBaseline ? name : find_rival(name, destination);
    if (rival) rivals_.push_back(*rival);
  }
}

// The destination is empty on the first night, and may be damaged on any. Neither must keep all models out.
std::optional<std::string> Gatekeeper::find_rival(const std::string& folder,
                                                  const Destination& destination) const {
  Communicator& ranks = context_.communicator();
  const auto on_first = [&](const auto& holds) {
    bool answer = false;
    on_first_rank(ranks, [&] { answer = holds(); });
    return any_rank(ranks, answer);
  };
  const bool is_destination =
      on_first([&] { return same_place(beside_folder(folder, ""), beside_folder(destination.folder, "")); });
  if (!is_destination) {
    load_share(ranks, folder, SeenItems::kVerify);
    return folder;
  }
  for (const std::string& place : {folder, previous_of(destination.folder).string()}) {
    if (on_first([&] { return !std::filesystem::exists(place) || std::filesystem::is_empty(place); })) break;
    try {
      load_share(ranks, place, SeenItems::kVerify);
      return place;
    } catch (const Damaged& error) {
      voice_.on_warning(fmt::format("a model to beat is passed over: {}", error.what()));
    }
  }
  voice_.on_note(fmt::format("there is no model at {} to beat yet", folder));
  return std::nullopt;
}

void Gatekeeper::compare_data(const Model& share, const Model& older, const std::string& rival) const {
  constexpr double kUsualShare = 0.75;
  const double kept = static_cast<double>(share.data.entries) / static_cast<double>(older.data.entries);
  const std::string sizes =
      fmt::format("{} entries, and the model at {} has {}", share.data.entries, rival, older.data.entries);
  if (kept < least_data_) reject("it has too little data for --least-data {:g}: {}", least_data_, sizes);
  if (kept < kUsualShare && least_data_ == 0)
    voice_.on_warning(fmt::format(
        "the data may be cut off: the new model has {}. --least-data rejects such a model", sizes));
  if (share.options.feedback != older.options.feedback) {
    voice_.on_warning(
        fmt::format("the new model is {} and the model at {} is not, so only their lists are compared",
                    name_of(share.options.feedback.value()), rival));
  }
}

Offset Gatekeeper::keep_scorable(const Model& share, const std::string& name, Interactions& rows,
                                 bool keep_seen) const {
  Communicator& ranks = context_.communicator();
  deal_users_like(ranks, rows, share.users.ids);
  const std::vector<Index> users = rows.users.rows_in(share.users.ids);
  const std::vector<Index> items = rows.items.rows_in(share.items.ids);
  const std::size_t seen =
      sum_values(ranks, std::erase_if(rows.entries, [&](const Entry& entry) {
                   return !keep_seen && was_trained_on(share, users[entry.user], items[entry.item]);
                 }));
  if (seen > 0)
    voice_.on_note(fmt::format("the gate leaves out {} validation rows that {} was trained on", seen, name));
  return sum_values<Offset>(ranks, std::ssize(rows.entries));
}

Verdict Gatekeeper::compare(const Model& share, const std::string& rival, Interactions rows,
                            const EvaluationOptions& options) const {
  Communicator& ranks = context_.communicator();
  const auto offered = sum_values<Offset>(ranks, std::ssize(rows.entries));
  Offset count = offered;
  std::optional<Metrics> other;
  if (rival != kBaseline) {
    const Model older = load_share(ranks, rival, SeenItems::kLoad);
    compare_data(share, older, rival);
    count = keep_scorable(older, "the model at " + rival, rows, options.keep_seen);
    // So it is when the rows are the end of a log that was cut off.
    if (count * 10 < offered) {
      reject(
          "it cannot be compared with the model at {}, which was trained on {} of the {} validation rows. "
          "The data may be cut off or out of date",
          rival, offered - count, offered);
    }
    other = Evaluator(ranks, older, rows, options, UnknownRows::kMiss).of_model(context_);
    deal_users_like(ranks, rows, share.users.ids);
  }
  const Evaluator evaluator(ranks, share, rows, options, UnknownRows::kMiss);
  const Metrics own = evaluator.of_model(context_);
  if (!other) other = evaluator.of_baseline();
  if (own.rmse && other->rmse) return {rival, "rmse", *own.rmse, *other->rmse, count};
  if (own.ndcg == 0)
    reject("its lists have none of the {} validation rows. Their ids may be of another kind", count);
  return {rival, "ndcg", own.ndcg, other->ndcg, count};
}

std::vector<Verdict> Gatekeeper::judge(ModelPart& part, Interactions rows,
                                       const EvaluationOptions& options) const {
  if (rivals_.empty()) return {};
  Communicator& ranks = context_.communicator();
  rows.values = std::ranges::max(gather_values(ranks, rows.values));
  const Offset count = keep_scorable(part, "the new model", rows, options.keep_seen);
  if (count == 0) reject("it was trained on all the validation rows, and cannot be judged");
  if (constexpr Offset kFewRows = 100; count < kFewRows) {
    voice_.on_warning(fmt::format(
        "the gate has only {} validation rows, which are too few to tell a bad model. They may be cut off",
        count));
  }
  const WholeItems whole(ranks, part);
  std::vector<Verdict> verdicts;
  std::vector<std::string> losses;
  for (const std::string& rival : rivals_) {
    const Verdict& verdict = verdicts.emplace_back(compare(part, rival, rows, options));
    if (passes(verdict, margin_)) {
      voice_.on_note("good enough on the validation data: " + in_words(verdict));
    } else {
      losses.push_back(in_words(verdict));
    }
  }
  if (losses.empty()) return verdicts;
  reject("it is worse on the validation data{}: {}",
         margin_ > 0 ? fmt::format(" by more than --margin {:g}", margin_) : "", fmt::join(losses, "; "));
}

}  // namespace halfstep

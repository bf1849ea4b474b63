#include "halfstep/recommender.hpp"

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "query/answerer.hpp"

namespace halfstep {
namespace {

OpenModel open_alone(const std::filesystem::path& folder, int threads) {
  const ThreadScope scope(threads);
  return with_own_errors([&] { return open_model(*single_rank(), folder); });
}

}  // namespace

Recommender::Recommender(const std::filesystem::path& folder, const ContextOptions& options)
    : Recommender(folder, SharedDevice(options)) {}

Recommender::Recommender(std::shared_ptr<const Model> model, const ContextOptions& options)
    : Recommender(std::move(model), SharedDevice(options)) {}

Recommender::Recommender(const std::filesystem::path& folder, const SharedDevice& device)
    : served_(std::make_shared<Served>(open_alone(folder, device.desk()->options.threads), device)) {}

Recommender::Recommender(std::shared_ptr<const Model> model, const SharedDevice& device) {
  if (!model) refuse("no model was given");
  served_ = std::make_shared<Served>(open_model(std::move(model)), device);
}

const Model& Recommender::facts() const { return served_->facts(); }
Index Recommender::users() const { return served_->model.users.ids.size(); }
std::string_view Recommender::user_lines() const { return served_->model.users.ids.lines(); }

ItemFilter Recommender::filter(const std::optional<std::vector<std::string>>& allow,
                               const std::vector<std::string>& block) const {
  return filter_by_ids(*served_, allow, block);
}

Answer Recommender::recommend(Question question, const UserData& data) const {
  const ThreadScope threads(served_->devices.threads());
  return answer_users(served_, std::move(question), data);
}

Answer Recommender::similar_items(Question question) const {
  const ThreadScope threads(served_->devices.threads());
  return answer_similar(served_, Axis::kItems, {served_->model.items.ids, question, "item"}, question);
}

Answer Recommender::similar_users(Question question) const {
  const ThreadScope threads(served_->devices.threads());
  return answer_similar(served_, Axis::kUsers, {served_->model.users.ids, question, "user"}, question);
}

Answer Recommender::audience(Question question) const {
  const ThreadScope threads(served_->devices.threads());
  return answer_audience(served_, {served_->model.items.ids, question, "item"}, question);
}

}  // namespace halfstep

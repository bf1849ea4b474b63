#pragma once

// A model that is opened once and then asked, by ids. docs/serving.md describes the questions.

#include <filesystem>
#include <memory>

#include "halfstep/query.hpp"

namespace halfstep {

class Answerer;
class Desk;
struct FilterState;
struct Served;

/// So many lists take less time on a CPU than a back end takes to get ready.
inline constexpr Offset kFewSubjects = 32;

/// What a user or an item that the model lacks gets: an error, no list, or from recommend() the most popular.
enum class IfUnknown : std::uint8_t { kError, kSkip, kPopular };
template <>
inline constexpr std::array kNames<IfUnknown> = {"error", "skip", "popular"};

/// Which items may be listed. Recommender::filter() prepares one, for any number of its own questions.
/// The default lets all through.
class ItemFilter {
 public:
  ItemFilter() = default;
  /// Of ids that the model lacks, and of leaving nothing.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // For the library's own use.
  explicit ItemFilter(std::shared_ptr<const FilterState> state) : state_(std::move(state)) {}
  [[nodiscard]] const FilterState* state() const { return state_.get(); }

 private:
  std::shared_ptr<const FilterState> state_;
};

struct Question {
  /// The users or items to make lists for, its subjects. Unset for all.
  std::optional<std::vector<std::string>> ids;
  int top = 10;
  IfUnknown unknown = IfUnknown::kError;
  /// For lists of items.
  ItemFilter filter;
  /// recommend() and audience() also list the pairs that were trained on.
  bool keep_seen = false;
};

/// What recommend() is told of single users. Each table may be null, and is read only during the call.
struct UserData {
  /// Its users take the place of the model's, as in fold_in().
  const Interactions* history = nullptr;
  /// The history's ids are the model's. Their trained items stay hidden too, and a user of the model with no
  /// history gets their trained factors.
  bool same_users = false;
  /// Pairs never to list.
  const Interactions* block_pairs = nullptr;
  /// The only pairs to list. Its users are the subjects, unless the question names some.
  const Interactions* candidates = nullptr;
};

/// The lists of a question, which are made when they are asked for. It keeps its Recommender's model open.
class Answer {
 public:
  explicit Answer(std::shared_ptr<const Answerer> answerer) : answerer_(std::move(answerer)) {}

  /// The number of lists.
  [[nodiscard]] Offset size() const;
  /// The most rows in a list.
  [[nodiscard]] int width() const;
  [[nodiscard]] Lists lists() const { return lists(0, size()); }
  /// Numbers [begin, end), for a caller who cannot hold all.
  [[nodiscard]] Lists lists(Offset begin, Offset end) const;

  [[nodiscard]] std::string_view subject(Offset list) const;
  /// Of a user or an item in a list.
  [[nodiscard]] std::string_view id_of(const ScoredItem& listed) const;
  /// Whether the list holds the most popular items, with their numbers of users as scores.
  [[nodiscard]] bool is_popular(Offset list) const;

  /// Of what was left out, and of who gets popular items.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// What to say once the lists have been made, if so many of them were empty.
  [[nodiscard]] std::vector<std::string> later_warnings(Offset empty_lists) const;

 private:
  std::shared_ptr<const Answerer> answerer_;
};

/// What a pair with an id that the model lacks gets: an error, NaN, or the mean and whichever bias is known.
enum class IfUnknownPair : std::uint8_t { kError, kSkip, kBaseline };
template <>
inline constexpr std::array kNames<IfUnknownPair> = {"error", "skip", "baseline"};

struct PredictionOptions {
  IfUnknownPair unknown = IfUnknownPair::kError;
  /// Keeps scores within the range of the training values.
  bool clip = false;
};

struct Predictions {
  Array<float> scores;
  std::vector<std::string> warnings;
};

/// The contributions of `entries` and `others` add up to `score`.
struct Explanation {
  struct Part {
    /// An item's id; in `others`, "(mean)" or "(item bias)".
    std::string because;
    double contribution = 0;
  };

  double score = 0;
  /// One for each item of the user's that the model has, the largest first.
  std::vector<Part> entries;
  /// Of a model with biases.
  std::vector<Part> others;
  std::vector<std::string> warnings;

  /// The first `top` entries, and then the others.
  [[nodiscard]] std::vector<Part> parts(int top) const;
};

/// A device for several Recommenders, which take turns at it. Each would otherwise hold scratch space of its
/// own there, up to half a gigabyte.
class SharedDevice {
 public:
  explicit SharedDevice(const ContextOptions& options);
  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<Desk>& desk() const { return desk_; }

 private:
  std::shared_ptr<Desk> desk_;
};

/// Keeps what questions share, each from the first that needs it. Several threads may ask at once, and so may
/// a forked child, on the CPU. Copies share all of it.
class Recommender {
 public:
  /// Maps the folder's files, and reads and checks only what questions use: any of them may throw Damaged.
  /// Unless the options ask for CUDA, up to kFewSubjects lists are made on the CPU, and only more start a
  /// GPU.
  explicit Recommender(const std::filesystem::path& folder, const ContextOptions& options = {});
  explicit Recommender(std::shared_ptr<const Model> model, const ContextOptions& options = {});
  Recommender(const std::filesystem::path& folder, const SharedDevice& device);
  Recommender(std::shared_ptr<const Model> model, const SharedDevice& device);
  /// For the library's own use.
  explicit Recommender(std::shared_ptr<Served> served) : served_(std::move(served)) {}

  /// Its options, data and items' ids. For a folder it has no users, factors or history.
  [[nodiscard]] const Model& facts() const;
  [[nodiscard]] Index users() const;
  /// Every user's id, a line each.
  [[nodiscard]] std::string_view user_lines() const;

  /// Only the `allow`ed items, if that is set, and none that are blocked.
  [[nodiscard]] ItemFilter filter(const std::optional<std::vector<std::string>>& allow,
                                  const std::vector<std::string>& block = {}) const;

  /// For each user, the best items that they have not seen.
  [[nodiscard]] Answer recommend(Question question, const UserData& data = {}) const;
  /// For each item or user, the others whose factors have the largest cosine with its own.
  [[nodiscard]] Answer similar_items(Question question) const;
  [[nodiscard]] Answer similar_users(Question question) const;
  /// For each item, the users with the best scores among those who have not seen it.
  [[nodiscard]] Answer audience(Question question) const;

  /// A score for each entry.
  [[nodiscard]] Predictions predict(const Interactions& pairs, const PredictionOptions& options = {}) const;
  /// Solves the user exactly from their rows in `data`, and splits their score for the item over those.
  [[nodiscard]] Explanation explain(std::string_view user, std::string_view item,
                                    const Interactions& data) const;

 private:
  std::shared_ptr<Served> served_;
};

struct Extension {
  Model model;
  Index new_users = 0;
  Index new_items = 0;
  std::vector<std::string> warnings;
};

/// Adds the users and items of `data` that the model lacks, each solved exactly against the other side. No
/// other factor changes. All the data's pairs count as seen.
Extension extend(Context& context, const Model& model, Interactions data);

}  // namespace halfstep

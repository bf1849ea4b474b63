#pragma once

// What stands behind an Answer.

#include <functional>

#include "query/item_filter.hpp"

namespace halfstep {

/// The users or items that a question is about.
class Subjects {
 public:
  using Known = std::function<bool(std::string_view id)>;

  /// Rows of `ids`, which must outlive it.
  Subjects(const StoredIds& ids, std::span<const Index> rows, const char* what);
  /// Those that the question names, which it gives up, or else all. One that neither `ids` nor `also_known`
  /// has is treated as the question says. `holder` is what to call the owner of the ids.
  Subjects(const StoredIds& ids, Question& question, const char* what, const char* holder = "model",
           const Known& also_known = {});

  [[nodiscard]] Offset size() const { return all_ ? ids_->size() : std::ssize(rows_); }
  /// -1 for one that the ids lack.
  [[nodiscard]] Index row(Offset i) const { return all_ ? static_cast<Index>(i) : rows_[i]; }
  [[nodiscard]] std::string_view id(Offset i) const { return names_.empty() ? (*ids_)[row(i)] : names_[i]; }
  [[nodiscard]] std::vector<Index> rows(Offset begin, Offset end) const;

  std::vector<std::string> warnings;

 private:
  const StoredIds* ids_;
  bool all_ = false;
  std::vector<Index> rows_;
  std::vector<std::string> names_;
};

class Answerer {
 public:
  Answerer(const Answerer&) = delete;
  Answerer& operator=(const Answerer&) = delete;
  virtual ~Answerer() = default;

  [[nodiscard]] virtual Lists lists(Offset begin, Offset end) const = 0;
  [[nodiscard]] virtual bool is_popular(Offset /*list*/) const { return false; }

  const std::shared_ptr<Served> served;
  /// The side that the lists are of.
  const Axis listed;
  const Subjects subjects;
  const ItemFilter filter;
  const int width;
  const bool keep_seen;
  std::vector<std::string> warnings;

 protected:
  /// The question's own ids are not looked at.
  Answerer(std::shared_ptr<Served> model, Axis side, Subjects asked, const Question& question);
};

/// Rows of the side, against the others.
Answer answer_similar(std::shared_ptr<Served> served, Axis axis, Subjects subjects, const Question& question);
Answer answer_audience(std::shared_ptr<Served> served, Subjects items, const Question& question);
Answer answer_users(std::shared_ptr<Served> served, Question question, const UserData& data);
/// For rows of the model's users, or of `fresh` if that is not null. It must outlive the answer.
Answer answer_users(std::shared_ptr<Served> served, const NewUsers* fresh, std::span<const Index> users,
                    const Question& question);

std::vector<std::string> warnings_of_blank_users(Offset count);

}  // namespace halfstep

#include "query/answerer.hpp"

#include "base/parallel.hpp"
#include "data/unknown_id.hpp"

namespace halfstep {

Subjects::Subjects(const StoredIds& ids, std::span<const Index> rows, const char* what)
    : ids_(&ids), rows_(rows.begin(), rows.end()) {
  check_rows(rows, ids.size(), what);
}

Subjects::Subjects(const StoredIds& ids, Question& question, const char* what, const char* holder,
                   const Known& also_known)
    : ids_(&ids), all_(!question.ids) {
  if (!question.ids) return;
  std::vector<std::string>& names = *question.ids;
  std::vector<Index> rows(names.size());
  parallel_for(names.size(), kRowBlock, [&](std::size_t i) { rows[i] = ids.find(names[i]).value_or(-1); });
  Offset unknown = 0;
  std::string example;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (rows[i] < 0 && !(also_known && also_known(names[i]))) {
      if (question.unknown == IfUnknown::kError)
        throw UnknownId(unknown_id_text(names[i], what, ids.find(as_float_id(names[i])).has_value(), holder));
      if (unknown++ == 0) example = shown(names[i]);
      if (question.unknown == IfUnknown::kSkip) continue;
    }
    rows_.push_back(rows[i]);
    names_.push_back(std::move(names[i]));
  }
  if (unknown == 0) return;
  warnings.push_back(
      fmt::format("{} {} of the {}s, such as {}, which the {} lacks",
                  question.unknown == IfUnknown::kSkip ? "skipped" : "popular items are listed for", unknown,
                  what, example, holder));
}

std::vector<Index> Subjects::rows(Offset begin, Offset end) const {
  std::vector<Index> some(end - begin);
  for (Offset i = begin; i < end; ++i) some[i - begin] = row(i);
  return some;
}

Answerer::Answerer(std::shared_ptr<Served> model, Axis side, Subjects asked, const Question& question)
    : served(std::move(model)),
      listed(side),
      subjects(std::move(asked)),
      filter(question.filter),
      width(std::min(question.top, served->model.side(side).rows())),
      keep_seen(question.keep_seen),
      warnings(subjects.warnings) {
  if (question.top < 1) refuse("--top must be at least 1, not {}", question.top);
  if (side == Axis::kUsers && filter.state() != nullptr)
    refuse("a filter is of items, and these lists are of users");
  check_owner(*served, filter);
}

Offset Answer::size() const { return answerer_->subjects.size(); }
int Answer::width() const { return answerer_->width; }

Lists Answer::lists(Offset begin, Offset end) const {
  if (begin < 0 || end < begin || end > size())
    refuse("there are no lists {} to {} among {}", begin, end, size());
  const ThreadScope threads(answerer_->served->devices.threads());
  return answerer_->lists(begin, end);
}

std::string_view Answer::subject(Offset list) const { return answerer_->subjects.id(list); }

std::string_view Answer::id_of(const ScoredItem& listed) const {
  return answerer_->served->model.side(answerer_->listed).ids[listed.item];
}

bool Answer::is_popular(Offset list) const { return answerer_->is_popular(list); }
const std::vector<std::string>& Answer::warnings() const { return answerer_->warnings; }

std::vector<std::string> Answer::later_warnings(Offset empty_lists) const {
  const FilterState* filter = answerer_->filter.state();
  std::vector<std::string> texts = answerer_->served->devices.take_warnings();
  if (empty_lists > 0 && (filter == nullptr || !filter->leaves_nothing))
    texts.push_back(fmt::format("nothing was left to list in {} of the {} lists", empty_lists, size()));
  return texts;
}

}  // namespace halfstep

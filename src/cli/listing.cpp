#include "cli/listing.hpp"

#include <fstream>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "tables/records.hpp"

namespace halfstep::cli {
namespace {

/// One id a line, as it is or in CSV's quotes.
std::vector<Index> read_item_list(Session& session, const std::string& path, const Ids& items) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) refuse("cannot read {}", path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::vector<Index> rows;
  std::vector<std::string> unknown;
  for (RecordScanner lines(text, std::string_view(&kUnitSeparator, 1)); lines.next();) {
    const std::string id = lines.fields()[0].text();
    if (const std::optional<Index> row = items.find(id)) {
      rows.push_back(*row);
    } else if (!id.empty()) {
      unknown.push_back(id);
    }
  }
  if (rows.empty() && !unknown.empty())
    refuse("the model has none of the items in {}, such as {}; it should hold one id a line", path,
           shown(unknown[0]));
  if (!unknown.empty())
    session.warn(fmt::format("the model lacks {} of the items in {}, such as {}", unknown.size(), path,
                             shown(unknown[0])));
  return rows;
}

/// The rows of `wanted`, or all rows if it is empty.
std::vector<Index> rows_of(const std::vector<std::string>& wanted, const Ids& ids, const char* what) {
  std::vector<Index> rows(wanted.empty() ? ids.size() : 0);
  std::iota(rows.begin(), rows.end(), 0);
  for (const std::string& id : wanted) rows.push_back(ids.row_of(trimmed(id), what));
  return rows;
}

/// Lists as the rows of a table.
struct Cells {
  Cells(const Lists& lists, std::span<const Index> of) {
    for (Offset list = 0; list < lists.size(); ++list) {
      Index rank = 0;
      for (const ScoredItem& scored : lists[list]) {
        subjects.push_back(of[list]);
        ranks.push_back(++rank);
        items.push_back(scored.item);
        scores.push_back(scored.score);
      }
    }
  }

  std::vector<Index> subjects;
  std::vector<Index> ranks;
  std::vector<Index> items;
  std::vector<float> scores;
};

}  // namespace

Listing::Listing(Session& session, const Words& words)
    : Command(words.command, words.summary), words_(words) {
  add({{"model", &model_, "A model folder", true},
       {std::string("--") + words.subject, &subjects_, "An id; repeat it for more, or leave it out for all"},
       {"--top", &top_, "The length of each list"},
       {"--allow", &allow_, "A file of item ids, one a line: list only these"},
       {"--block", &block_, "A file of item ids, one a line: never list these"}});
  add(output_.options());
  add(session.device_options());
  add(session.output_options());
}

void Listing::run(Session& session) {
  static_cast<void>(session.context().backend());
  Model model;
  ListOptions wanted;
  const Ids* subjects = nullptr;
  std::vector<Index> rows;
  collectively(session.ranks(), [&] {
    model = load_model(model_);
    wanted = list_options(session, model.items.ids);
    subjects = &find_subjects(session, model);
    rows = rows_of(subjects_, *subjects, words_.subject);
  });
  inputs.insert(inputs.end(), {model_, allow_, block_});
  write(session, model, *subjects, rows, wanted);
}

ListOptions Listing::list_options(Session& session, const Ids& items) const {
  if (top_ < 1) refuse("--top must be at least 1, not {}", top_);
  ListOptions wanted{top_, {}, {}};
  if (!allow_.empty()) wanted.allow = read_item_list(session, allow_, items);
  if (!block_.empty()) wanted.block = read_item_list(session, block_, items);
  return wanted;
}

void Listing::write(Session& session, const Model& model, const Ids& subjects, std::span<const Index> all,
                    const ListOptions& wanted) {
  Communicator& ranks = session.ranks();
  on_first_rank(ranks,
                [&] { output_.open(session, {words_.subject, "rank", words_.listed, "score"}, inputs); });

  const std::size_t round = std::max(std::size_t{1} << 23U, std::size_t{1} * ranks.size() * top_) / top_;
  for (std::size_t first = 0; first < all.size(); first += round) {
    const std::span<const Index> batch = all.subspan(first, std::min(round, all.size() - first));
    const auto share_begin = [&](int rank) {
      return batch.begin() + std::ssize(batch) * rank / ranks.size();
    };
    Lists lists;
    collectively(ranks, [&] {
      lists = lists_of(session.context(), model, {share_begin(ranks.rank()), share_begin(ranks.rank() + 1)},
                       wanted);
    });
    lists.slots = concatenate_on_first(ranks, std::move(lists.slots));
    on_first_rank(ranks, [&] {
      const Cells cells(lists, batch);
      output_.write(std::array<ColumnCells, 4>{IdCells{&subjects, cells.subjects}, cells.ranks,
                                               IdCells{&model.items.ids, cells.items}, cells.scores});
    });
  }
  on_first_rank(ranks, [&] { output_.finish(session); });
}

}  // namespace halfstep::cli

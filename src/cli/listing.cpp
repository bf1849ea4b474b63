#include "cli/listing.hpp"

#include <fstream>

#include "cli/json.hpp"
#include "core/collectives.hpp"
#include "core/fail.hpp"
#include "tables/cells.hpp"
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

Options Listing::options() {
  return {{"--top", &top_, "The length of each list"},
          {"--allow", &allow_, "A file of item ids, one a line: list only these"},
          {"--block", &block_, "A file of item ids, one a line: never list these"},
          {"--output", &output_, "A .csv, .csv.gz or .parquet file to write, in place of stdout"},
          {"--spreadsheet", turns_on(writing_.spreadsheet),
           "Put an apostrophe before ids that a spreadsheet would run as formulas"}};
}

ListOptions Listing::list_options(Session& session, const Ids& items) const {
  if (top_ < 1) refuse("--top must be at least 1, not {}", top_);
  if (session.json && !output_.empty()) refuse("--json prints on stdout, so it cannot go with --output");
  ListOptions options{top_, {}, {}};
  if (!allow_.empty()) options.allow = read_item_list(session, allow_, items);
  if (!block_.empty()) options.block = read_item_list(session, block_, items);
  return options;
}

void Listing::write(Session& session, const Subjects& subjects, const Ids& items,
                    const std::function<Lists(std::span<const Index>)>& lists_of) const {
  Communicator& ranks = session.ranks();
  static_cast<void>(session.context().backend());
  std::optional<TableWriter> writer;
  Json rows = Json::array();
  on_first_rank(ranks, [&] {
    if (!session.json)
      writer.emplace(output_, std::vector<std::string>{subjects.name, "rank", subjects.listed_name, "score"},
                     writing_);
  });

  const std::span<const Index> all = subjects.rows;
  const std::size_t round = std::max(std::size_t{1} << 23U, std::size_t{1} * ranks.size() * top_) / top_;
  for (std::size_t first = 0; first < all.size(); first += round) {
    const std::span<const Index> batch = all.subspan(first, std::min(round, all.size() - first));
    const auto share_begin = [&](int rank) {
      return batch.begin() + std::ssize(batch) * rank / ranks.size();
    };
    Lists lists;
    collectively(ranks,
                 [&] { lists = lists_of({share_begin(ranks.rank()), share_begin(ranks.rank() + 1)}); });
    lists.slots = concatenate_on_first(ranks, std::move(lists.slots));
    on_first_rank(ranks, [&] {
      const Cells cells(lists, batch);
      if (writer) {
        writer->write(std::array<ColumnCells, 4>{IdCells{&subjects.ids, cells.subjects}, cells.ranks,
                                                 IdCells{&items, cells.items}, cells.scores});
        return;
      }
      for (std::size_t i = 0; i < cells.items.size(); ++i) {
        rows.push_back({{subjects.name, subjects.ids[cells.subjects[i]]},
                        {"rank", cells.ranks[i]},
                        {subjects.listed_name, items[cells.items[i]]},
                        {"score", cells.scores[i]}});
      }
    });
  }
  on_first_rank(ranks, [&] { writer ? writer->finish() : print_json(session, {{"rows", rows}}); });
}

std::vector<Index> rows_of(const std::vector<std::string>& wanted, const Ids& ids, const char* what) {
  std::vector<Index> rows(wanted.empty() ? ids.size() : 0);
  std::iota(rows.begin(), rows.end(), 0);
  for (const std::string& id : wanted) {
    const std::optional<Index> row = ids.find(trimmed(id));
    if (!row) refuse("the model has no {} {}", what, shown(id));
    rows.push_back(*row);
  }
  return rows;
}

}  // namespace halfstep::cli

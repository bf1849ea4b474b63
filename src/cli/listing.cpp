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

/// The rows of `wanted`, or all rows if it is empty.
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

Listing::Listing(Session& session, const Kind& kind) : Command(kind.command, kind.summary), kind_(kind) {
  add({{"model", &model_, "A model folder", true},
       {std::string("--") + kind.subject, &subjects_, "An id; repeat it for more, or leave it out for all"},
       {"--top", &top_, "The length of each list"},
       {"--allow", &allow_, "A file of item ids, one a line: list only these"},
       {"--block", &block_, "A file of item ids, one a line: never list these"},
       {"--output", &output_, "A .csv, .csv.gz or .parquet file to write, in place of stdout"},
       {"--spreadsheet", turns_on(writing_.spreadsheet),
        "Put an apostrophe before ids that a spreadsheet would run as formulas"}});
  add(session.device_options());
  add(session.output_options());
}

void Listing::run(Session& session) {
  static_cast<void>(session.context().backend());
  Model model;
  ListOptions wanted;
  std::vector<Index> rows;
  collectively(session.ranks(), [&] {
    model = load_model(model_);
    wanted = list_options(session, model.items.ids);
    rows = rows_of(subjects_, (model.*kind_.side).ids, kind_.subject);
  });
  if (kind_.note_if_explicit != nullptr && model.options.feedback == Feedback::kExplicit)
    session.note(kind_.note_if_explicit);
  write(session, model, rows, wanted);
}

ListOptions Listing::list_options(Session& session, const Ids& items) const {
  if (top_ < 1) refuse("--top must be at least 1, not {}", top_);
  if (session.json && !output_.empty()) refuse("--json prints on stdout, so it cannot go with --output");
  ListOptions wanted{top_, {}, {}};
  if (!allow_.empty()) wanted.allow = read_item_list(session, allow_, items);
  if (!block_.empty()) wanted.block = read_item_list(session, block_, items);
  return wanted;
}

void Listing::write(Session& session, const Model& model, std::span<const Index> all,
                    const ListOptions& wanted) const {
  Communicator& ranks = session.ranks();
  const Ids& subjects = (model.*kind_.side).ids;
  const Ids& items = model.items.ids;
  std::optional<TableWriter> writer;
  Json rows = Json::array();
  on_first_rank(ranks, [&] {
    if (!session.json)
      writer.emplace(output_, std::vector<std::string>{kind_.subject, "rank", kind_.listed, "score"},
                     writing_);
  });

  const std::size_t round = std::max(std::size_t{1} << 23U, std::size_t{1} * ranks.size() * top_) / top_;
  for (std::size_t first = 0; first < all.size(); first += round) {
    const std::span<const Index> batch = all.subspan(first, std::min(round, all.size() - first));
    const auto share_begin = [&](int rank) {
      return batch.begin() + std::ssize(batch) * rank / ranks.size();
    };
    Lists lists;
    collectively(ranks, [&] {
      lists = kind_.lists_of(session.context(), model,
                             {share_begin(ranks.rank()), share_begin(ranks.rank() + 1)}, wanted);
    });
    lists.slots = concatenate_on_first(ranks, std::move(lists.slots));
    on_first_rank(ranks, [&] {
      const Cells cells(lists, batch);
      if (writer) {
        writer->write(std::array<ColumnCells, 4>{IdCells{&subjects, cells.subjects}, cells.ranks,
                                                 IdCells{&items, cells.items}, cells.scores});
        return;
      }
      for (std::size_t i = 0; i < cells.items.size(); ++i) {
        rows.push_back({{kind_.subject, subjects[cells.subjects[i]]},
                        {"rank", cells.ranks[i]},
                        {kind_.listed, items[cells.items[i]]},
                        {"score", cells.scores[i]}});
      }
    });
  }
  on_first_rank(ranks, [&] { writer ? writer->finish() : print_json(session, {{"rows", rows}}); });
}

}  // namespace halfstep::cli

// Ranked lists of items for each of some users or items, their subjects.

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "job/sources.hpp"
#include "job/tables/item_list.hpp"
#include "job/tables/row_writer.hpp"
#include "job/voice.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

/// The most listed items that rank 0 holds before it writes them, unless that leaves a rank without a list.
constexpr std::size_t kItemsInBatch = std::size_t{1} << 23U;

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

/// Every rank makes every call, in this order.
class Lister {
 public:
  Lister(Context& context, const std::string& folder, const Listing& listing, const JobObserver& observer)
      : voice(voice_of(context, observer)),
        inputs{folder, listing.allow, listing.block},
        ranks_(context.communicator()),
        listing_(listing) {
    collectively(ranks_, [&] {
      model = load_model(folder);
      if (listing.top < 1) refuse("--top must be at least 1, not {}", listing.top);
      wanted.top = listing.top;
      if (!listing.allow.empty()) wanted.allow = read_item_list(listing.allow, model.items.ids, voice);
      if (!listing.block.empty()) wanted.block = read_item_list(listing.block, model.items.ids, voice);
    });
  }

  /// The ranks share each batch of subjects, and rank 0 writes all the lists in order.
  /// `subject` and `listed` name the first and the third column.
  RowTable write(const Ids& subjects, const char* subject, const char* listed, const RowOutput& output,
                 const std::function<Lists(std::span<const Index>)>& lists_of) {
    const std::vector<Index> all = chosen_rows(subjects, subject);
    std::optional<RowWriter> writer;
    on_first_rank(ranks_, [&] {
      writer.emplace(output, std::vector<std::string>{subject, "rank", listed, "score"}, inputs);
    });

    const std::size_t batch_size = std::max<std::size_t>(kItemsInBatch / wanted.top, ranks_.size());
    for (std::size_t first = 0; first < all.size(); first += batch_size) {
      voice.on_step();
      const auto batch = std::span(all).subspan(first, std::min(batch_size, all.size() - first));
      const auto share_begin = [&](int rank) {
        return batch.begin() + std::ssize(batch) * rank / ranks_.size();
      };
      Lists lists;
      collectively(ranks_,
                   [&] { lists = lists_of({share_begin(ranks_.rank()), share_begin(ranks_.rank() + 1)}); });
      lists.slots = concatenate_on_first(ranks_, std::move(lists.slots));
      on_first_rank(ranks_, [&] {
        const Cells cells(lists, batch);
        writer->write(std::array<ColumnCells, 4>{IdCells{&subjects, cells.subjects}, cells.ranks,
                                                 IdCells{&model.items.ids, cells.items}, cells.scores});
      });
    }
    RowTable table;
    on_first_rank(ranks_, [&] { table = writer->finish(); });
    return table;
  }

  const JobObserver voice;
  Model model;
  ListOptions wanted;
  /// Files that the output must not replace.
  std::vector<std::string> inputs;

 private:
  std::vector<Index> chosen_rows(const Ids& subjects, const char* subject) {
    std::vector<Index> rows(listing_.ids.empty() ? subjects.size() : 0);
    std::iota(rows.begin(), rows.end(), 0);
    collectively(ranks_, [&] {
      for (const std::string& id : listing_.ids) rows.push_back(subjects.row_of(trimmed(id), subject));
    });
    return rows;
  }

  Communicator& ranks_;
  const Listing& listing_;
};

}  // namespace

RowTable run_job(Context& context, RecommendationJob job, const JobObserver& observer) {
  Lister lister(context, job.model, job.listing, observer);
  const Model& model = lister.model;
  if (model.options.feedback == Feedback::kExplicit) {
    lister.voice.on_note(
        "note: an explicit model predicts ratings well but ranks badly; for top-N lists, train with "
        "--feedback implicit");
  }
  if (job.history.empty()) {
    return lister.write(model.users.ids, "user", "item", job.output,
                        [&](auto users) { return recommend(context, model, users, lister.wanted); });
  }

  NewUsers fresh;
  collectively(context.communicator(), [&] {
    job.history.reading.times = model.network && !model.network->options.file_order;
    fresh = fold_in(context, model, take_whole(job.history, lister.voice));
    std::ranges::for_each(fresh.warnings(), lister.voice.on_warning);
  });
  lister.inputs.insert(lister.inputs.end(), job.history.paths.begin(), job.history.paths.end());
  return lister.write(fresh.users.ids, "user", "item", job.output,
                      [&](auto users) { return recommend(context, model, fresh, users, lister.wanted); });
}

RowTable run_job(Context& context, const SimilarityJob& job, const JobObserver& observer) {
  Lister lister(context, job.model, job.listing, observer);
  return lister.write(lister.model.items.ids, "item", "similar", job.output,
                      [&](auto items) { return similar_items(context, lister.model, items, lister.wanted); });
}

}  // namespace halfstep

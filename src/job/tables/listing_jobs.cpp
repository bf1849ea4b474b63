// Ranked lists of items for each of some users or items, their subjects.

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/runs.hpp"
#include "data/unknown_id.hpp"
#include "job/sources.hpp"
#include "job/tables/item_list.hpp"
#include "job/tables/row_writer.hpp"
#include "job/voice.hpp"
#include "model/model_share.hpp"
#include "query/popularity.hpp"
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

/// Some rows in any order, as the distinct ones in ascending order and the place of each among those.
struct Distinct {
  explicit Distinct(std::span<const Index> given) : rows(given.begin(), given.end()), places(given.size()) {
    if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    parallel_for(given.size(), kEntryBlock, [&](std::size_t i) {
      places[i] = static_cast<Index>(std::ranges::lower_bound(rows, given[i]) - rows.begin());
    });
  }

  std::vector<Index> rows;
  std::vector<Index> places;
};

/// Gives the lists of some subjects, by their rows. Every rank calls it, each with its own.
using ListsOf = std::function<Lists(std::span<const Index>)>;

/// Every rank makes every call, in this order.
class Lister {
 public:
  Lister(Context& context, const std::string& folder, const Listing& listing, const JobObserver& observer)
      : voice(voice_of(context, observer)),
        inputs{folder, listing.allow, listing.block},
        ranks_(context.communicator()),
        listing_(listing) {
    model = load_share(ranks_, folder, SeenItems::kLoad);
    collectively(ranks_, [&] {
      if (listing.top < 1) refuse("--top must be at least 1, not {}", listing.top);
      wanted.top = listing.top;
      if (!listing.allow.empty()) wanted.allow = read_item_list(listing.allow, model.items.ids, voice);
      if (!listing.block.empty()) wanted.block = read_item_list(listing.block, model.items.ids, voice);
    });
  }

  /// The ranks share each batch of subjects, and rank 0 writes all the lists in order.
  /// `subjects` is this rank's run of them. `subject` and `listed` name the first and the third column.
  RowTable write(const Ids& subjects, const char* subject, const char* listed, const RowOutput& output,
                 const ListsOf& lists_of) {
    const Array<Offset> named = named_rows(subjects, subject);
    const std::size_t count = named.empty() ? sum_values(ranks_, subjects.size()) : named.size();
    std::optional<RowWriter> writer;
    on_first_rank(ranks_, [&] {
      writer.emplace(output, std::vector<std::string>{subject, "rank", listed, "score"}, inputs);
    });

    const std::size_t batch_size = std::max<std::size_t>(kItemsInBatch / wanted.top, ranks_.size());
    for (std::size_t first = 0; first < count; first += batch_size) {
      voice.on_step();
      std::vector<Index> batch(std::min(batch_size, count - first));
      for (std::size_t i = 0; i < batch.size(); ++i)
        batch[i] = named.empty() ? static_cast<Index>(first + i) : static_cast<Index>(named[first + i]);
      const auto share_begin = [&](int rank) {
        return batch.begin() + std::ssize(batch) * rank / ranks_.size();
      };
      Lists lists = lists_of({share_begin(ranks_.rank()), share_begin(ranks_.rank() + 1)});
      lists.slots = concatenate_on_first(ranks_, std::move(lists.slots));
      const Distinct written({batch.data(), ranks_.rank() == 0 ? batch.size() : 0});
      const Ids ids = fetch_ids(ranks_, subjects, written.rows);
      on_first_rank(ranks_, [&] {
        const Cells cells(lists, written.places);
        writer->write(std::array<ColumnCells, 4>{IdCells{&ids, cells.subjects}, cells.ranks,
                                                 IdCells{&model.items.ids, cells.items}, cells.scores});
      });
    }
    RowTable table;
    on_first_rank(ranks_, [&] { table = writer->finish(); });
    return table;
  }

  /// The same for subjects that every rank has whole. `lists_of` must not communicate.
  RowTable write_whole(const Ids& subjects, const char* subject, const char* listed, const RowOutput& output,
                       const ListsOf& lists_of) {
    const Ids none;
    return write(ranks_.rank() == 0 ? subjects : none, subject, listed, output,
                 [&](std::span<const Index> rows) {
                   Lists lists;
                   collectively(ranks_, [&] { lists = lists_of(rows); });
                   return lists;
                 });
  }

  const JobObserver voice;
  /// This rank's share.
  Model model;
  ListOptions wanted;
  /// Files that the output must not replace.
  std::vector<std::string> inputs;

 private:
  /// Among the subjects of all ranks.
  Array<Offset> named_rows(const Ids& run, const char* subject) {
    // The rank that has an id gives its row plus 1, and the others give 0.
    const Index first = cuts_of_runs(ranks_, run.size())[ranks_.rank()];
    Array<Offset> rows;
    for (const std::string& id : listing_.ids) {
      const std::optional<Index> row = run.find(trimmed(id));
      rows.push_back(row ? first + *row + 1 : 0);
    }
    ranks_.all_reduce(rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (--rows[i] >= 0) continue;
      const std::string_view id = trimmed(listing_.ids[i]);
      throw Agreed<InputError>(
          unknown_id_text(id, subject, any_rank(ranks_, run.find(as_float_id(id)).has_value())));
    }
    return rows;
  }

  Communicator& ranks_;
  const Listing& listing_;
};

/// A batch lies in the runs of one rank or two, so its users are copied out to all, which rank for them
/// alike.
RowTable list_for_known_users(Context& context, Lister& lister, const RowOutput& output) {
  Communicator& ranks = context.communicator();
  Model& model = lister.model;
  bool has_blank = false;
  for (Index user = 0; user < model.users.ids.size() && !has_blank; ++user) has_blank = is_blank(model, user);
  // recommend() could count only the users at hand.
  std::optional<Popularity> popularity;
  if (any_rank(ranks, has_blank)) popularity.emplace(Popularity::counts_of(ranks, model), lister.wanted);

  const Users run = take_users(model);
  Offset blank = 0;
  RowTable table = lister.write(run.side.ids, "user", "item", output, [&](std::span<const Index> rows) {
    const Distinct users(rows);
    fetch_users(ranks, run, users.rows, model);
    Lists lists;
    collectively(ranks, [&] { lists = recommend(context, model, users.places, lister.wanted); });
    for (Offset i = 0; popularity && i < lists.size(); ++i) {
      if (!is_blank(model, users.places[i])) continue;
      popularity->fill({}, lists, i);
      ++blank;
    }
    return lists;
  });
  std::ranges::for_each(warnings_of_blank_users(sum_values(ranks, blank)), lister.voice.on_warning);
  return table;
}

RowTable list_for_new_users(Context& context, Lister& lister, RecommendationJob& job) {
  Model& model = lister.model;
  // Users who have seen none of the model's items get the popular ones, which takes all ranks' shares to
  // count.
  const Popularity popularity(Popularity::counts_of(context.communicator(), model), lister.wanted);
  take_users(model);
  collectively(context.communicator(), [&] {
    job.history.reading = reading_for_history(job.history.reading, model);
    NewUsers fresh = fold_in(context, model, take_whole(job.history, lister.voice));
    std::ranges::for_each(fresh.warnings(), lister.voice.on_warning);
    model.users = std::move(fresh.users);
    model.seen_offsets = std::move(fresh.seen_offsets);
    model.seen_items = std::move(fresh.seen_items);
  });
  lister.inputs.insert(lister.inputs.end(), job.history.paths.begin(), job.history.paths.end());
  return lister.write_whole(model.users.ids, "user", "item", job.output, [&](std::span<const Index> users) {
    Lists lists = recommend(context, model, users, lister.wanted);
    for (Offset i = 0; i < std::ssize(users); ++i) {
      if (model.seen_by(users[i]).empty()) popularity.fill({}, lists, i);
    }
    return lists;
  });
}

}  // namespace

RowTable run_job(Context& context, RecommendationJob job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Lister lister(context, job.model, job.listing, observer);
  if (lister.model.options.feedback == Feedback::kExplicit) {
    lister.voice.on_note(
        "note: an explicit model predicts ratings well but ranks badly; for top-N lists, train with "
        "--feedback implicit");
  }
  return job.history.empty() ? list_for_known_users(context, lister, job.output)
                             : list_for_new_users(context, lister, job);
}

RowTable run_job(Context& context, const SimilarityJob& job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Lister lister(context, job.model, job.listing, observer);
  return lister.write_whole(lister.model.items.ids, "item", "similar", job.output, [&](auto items) {
    return similar_items(context, lister.model, items, lister.wanted);
  });
}

}  // namespace halfstep

// Ranked lists for each of some users or items, their subjects.

#include <future>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "comm/collectives.hpp"
#include "job/sources.hpp"
#include "job/tables/id_list.hpp"
#include "job/tables/row_writer.hpp"
#include "job/voice.hpp"
#include "query/item_filter.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

/// The most listed rows that rank 0 holds before it writes them, unless that leaves a rank without a list.
constexpr Offset kRowsInBatch = Offset{1} << 22;

/// Lists as the rows of a table. The first of them is number `first` of the answer.
struct Cells {
  Cells(const Answer& answer, const Lists& lists, Offset first, bool with_sources) {
    Array<Offset> starts(lists.size() + 1, 0);
    for (Offset list = 0; list < lists.size(); ++list) {
      starts[list + 1] = starts[list] + std::ssize(lists[list]);
      empty_lists += starts[list + 1] == starts[list] ? 1 : 0;
    }
    subjects.resize(starts.back());
    ranks.resize(starts.back());
    listed.resize(starts.back());
    scores.resize(starts.back());
    sources.resize(with_sources ? starts.back() : 0);
    parallel_for(lists.size(), kRowBlock, [&](Offset list) {
      const std::string_view subject = answer.subject(first + list);
      const std::string_view source = with_sources && answer.is_popular(first + list) ? "popular" : "model";
      Offset row = starts[list];
      for (const ScoredItem& scored : lists[list]) {
        subjects[row] = subject;
        ranks[row] = static_cast<Index>(row - starts[list] + 1);
        listed[row] = answer.id_of(scored);
        scores[row] = scored.score;
        if (with_sources) sources[row] = source;
        ++row;
      }
    });
  }

  Array<std::string_view> subjects;
  Array<Index> ranks;
  Array<std::string_view> listed;
  Array<float> scores;
  Array<std::string_view> sources;
  Offset empty_lists = 0;
};

/// Every rank maps the model and puts the whole question. Every rank makes every call, in this order.
class Lister {
 public:
  Lister(Context& context, const std::string& folder, const JobObserver& observer)
      : voice(voice_of(context, observer)),
        served(std::make_shared<Served>(open_model(context.communicator(), folder), context)),
        recommender(served),
        context_(context),
        ranks_(context.communicator()),
        inputs_{folder} {}

  /// For within `ask`. The subjects are of that side.
  Question question_of(const Listing& listing, Axis axis) {
    inputs_.insert(inputs_.end(), {listing.ids_file, listing.allow, listing.block});
    Question question{.top = listing.top, .unknown = listing.unknown};
    if (!listing.ids.empty() || !listing.ids_file.empty()) {
      std::vector<std::string>& ids = question.ids.emplace();
      for (const std::string& id : listing.ids) ids.emplace_back(trimmed(id));
      if (!listing.ids_file.empty())
        std::ranges::move(read_id_list(listing.ids_file, axis, served->model.side(axis).ids),
                          std::back_inserter(ids));
      for (const std::string& id : ids) digest_ = hash_text(scramble(digest_), id);
      if (ids.empty()) voice.on_warning(listing.ids_file + " holds no ids, so there are no lists");
    }
    const Ids& items = served->facts().items.ids;
    ListOptions rows;
    if (!listing.allow.empty()) rows.allow = rows_among(items, read_allowed(listing.allow, items, voice));
    if (!listing.block.empty()) rows.block = rows_among(items, read_blocked(listing.block, items, voice));
    for (const Index row : rows.allow.value_or(std::vector<Index>())) digest_ = scramble(digest_ + 1 + row);
    for (const Index row : rows.block) digest_ = scramble(digest_ - 1 - row);
    question.filter = filter_by_rows(*served, rows);
    std::ranges::for_each(question.filter.warnings(), voice.on_warning);
    return question;
  }

  /// For within `ask`. Nothing if the source is empty.
  std::optional<Interactions> read(Source& source) {
    std::ranges::copy(source.inputs(), std::back_inserter(inputs_));
    if (source.empty() && source.user_features.empty() && !source.catalogues.users) return std::nullopt;
    Interactions rows = take_with_features(source, voice);
    if (rows.catalogues.users) digest_ += rows.catalogues.users->ids.size();
    digest_ = hash_text(hash_text(digest_ + rows.entries.size(), rows.users.lines()), rows.items.lines());
    return rows;
  }

  /// The ranks share each batch of subjects, and rank 0 writes all the lists in order.
  /// The columns are the subject, the rank, what is listed, the score, and perhaps the source.
  RowTable write(const std::function<Answer()>& ask, const std::vector<std::string>& columns,
                 const RowOutput& output) {
    std::optional<Answer> asked;
    collectively(ranks_, [&] { asked = ask(); });
    const Answer& answer = asked.value();
    if (any_rank(ranks_, gather_values(ranks_, digest_)[0] != digest_))
      throw Agreed<InputError>("the ranks read different ids; give them the same files, and no pipe");
    std::ranges::for_each(answer.warnings(), voice.on_warning);
    std::optional<RowWriter> writer;
    on_first_rank(ranks_, [&] { writer.emplace(output, columns, inputs_); });

    const Offset batch = std::max<Offset>(kRowsInBatch / std::max(answer.width(), 1), ranks_.size());
    const auto share_from = [&](Offset first) {
      const auto begin_of = [&](int rank) {
        return first + std::min(batch, answer.size() - first) * rank / ranks_.size();
      };
      return [&answer, begin = begin_of(ranks_.rank()), end = begin_of(ranks_.rank() + 1)] {
        return answer.lists(begin, end);
      };
    };
    std::future<Lists> next = std::async(std::launch::deferred, share_from(0));
    Offset empty_lists = 0;
    for (Offset first = 0; next.valid(); first += batch) {
      voice.on_step();
      Lists lists;
      collectively(ranks_, [&] {
        lists = next.get();
        if (first + batch >= answer.size()) return;
        // A GPU makes the next batch while this one is written. On the CPU both need the same cores.
        next = std::async(context_.device() == Device::kCuda ? std::launch::async : std::launch::deferred,
                          share_from(first + batch));
      });
      lists.slots = concatenate_on_first(ranks_, std::move(lists.slots));
      on_first_rank(ranks_, [&] {
        const Cells cells(answer, lists, first, columns.back() == "source");
        const std::array<ColumnCells, 5> all{cells.subjects, cells.ranks, cells.listed, cells.scores,
                                             cells.sources};
        writer->write(std::span(all).first(columns.size()));
        empty_lists += cells.empty_lists;
      });
    }
    std::ranges::for_each(answer.later_warnings(empty_lists), voice.on_warning);
    RowTable table;
    on_first_rank(ranks_, [&] { table = writer->finish(); });
    return table;
  }

  const JobObserver voice;
  const std::shared_ptr<Served> served;
  const Recommender recommender;

 private:
  const Context& context_;
  Communicator& ranks_;
  /// Files that the output must not replace.
  std::vector<std::string> inputs_;
  /// Of the ids that this rank read.
  std::uint64_t digest_ = 0;
};

/// A table of pairs has the history's names for its user and item, if those were given, and no values.
void read_as_pairs(Source& pairs, const ReadOptions& of_history) {
  ReadOptions& reading = pairs.reading;
  if (reading.user_column.empty()) reading.user_column = of_history.user_column;
  if (reading.item_column.empty()) reading.item_column = of_history.item_column;
  if (reading.value_column.empty()) reading.value_column = "none";
  reading.may_be_empty = true;
}

const Interactions* or_null(const std::optional<Interactions>& rows) { return rows ? &*rows : nullptr; }

/// Whether it can hold only a few hundred rows.
bool is_short(const std::string& path) {
  constexpr std::uintmax_t kBytes = 4096;
  std::error_code unknown;
  return std::filesystem::file_size(path, unknown) <= kBytes;
}

bool names_a_few(const std::vector<std::string>& ids, const std::string& file) {
  return std::ssize(ids) <= kFewSubjects && (file.empty() ? !ids.empty() : is_short(file));
}

bool is_about_users(const SimilarityJob& job) { return !job.users.empty() || !job.users_file.empty(); }

}  // namespace

bool needs_no_gpu(const RecommendationJob& job) {
  if (job.history.empty() && job.history.user_features.empty())
    return !job.candidates.empty() || names_a_few(job.listing.ids, job.listing.ids_file);
  return !job.history.rows &&
         std::ranges::all_of(job.history.paths.empty() ? job.history.inputs() : job.history.paths, is_short);
}

bool needs_no_gpu(const SimilarityJob& job) {
  return is_about_users(job) ? names_a_few(job.users, job.users_file)
                             : names_a_few(job.listing.ids, job.listing.ids_file);
}

bool needs_no_gpu(const AudienceJob& job) { return names_a_few(job.listing.ids, job.listing.ids_file); }

RowTable run_job(Context& context, RecommendationJob job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Lister lister(context, job.model, observer);
  const Model& model = lister.recommender.facts();
  if (model.options.feedback == Feedback::kExplicit) {
    lister.voice.on_note(
        "note: an explicit model predicts ratings well but ranks badly; for top-N lists, train with "
        "--feedback implicit");
  }
  const auto ask = [&] {
    Question question = lister.question_of(job.listing, Axis::kUsers);
    question.keep_seen = job.keep_seen;
    read_as_pairs(job.block_pairs, job.history.reading);
    read_as_pairs(job.candidates, job.history.reading);
    job.history.reading = reading_for_history(job.history.reading, model);
    const auto history = lister.read(job.history);
    const auto blocks = lister.read(job.block_pairs);
    const auto candidates = lister.read(job.candidates);
    return lister.recommender.recommend(
        std::move(question), {or_null(history), job.same_users, or_null(blocks), or_null(candidates)});
  };
  std::vector<std::string> columns{"user", "rank", "item", "score"};
  if (job.listing.unknown == IfUnknown::kPopular) columns.emplace_back("source");
  return lister.write(ask, columns, job.output);
}

RowTable run_job(Context& context, const SimilarityJob& job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Lister lister(context, job.model, observer);
  const auto ask = [&] {
    Listing listing = job.listing;
    if (!is_about_users(job))
      return lister.recommender.similar_items(lister.question_of(listing, Axis::kItems));
    if (!listing.ids.empty() || !listing.ids_file.empty() || !listing.allow.empty() || !listing.block.empty())
      refuse("--user and --users list users, so they cannot go with --item, --items, --allow or --block");
    listing.ids = job.users;
    listing.ids_file = job.users_file;
    return lister.recommender.similar_users(lister.question_of(listing, Axis::kUsers));
  };
  return lister.write(ask, {is_about_users(job) ? "user" : "item", "rank", "similar", "score"}, job.output);
}

RowTable run_job(Context& context, const AudienceJob& job, const JobObserver& observer) {
  const ThreadScope threads(context.threads());
  Lister lister(context, job.model, observer);
  const auto ask = [&] {
    Question question = lister.question_of(job.listing, Axis::kItems);
    question.keep_seen = job.keep_seen;
    return lister.recommender.audience(std::move(question));
  };
  return lister.write(ask, {"item", "rank", "user", "score"}, job.output);
}

}  // namespace halfstep

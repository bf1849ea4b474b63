// Shares the files among the ranks, and reports on the whole.

#include <arrow/memory_pool.h>
#include <malloc.h>

#include <algorithm>
#include <deque>
#include <fstream>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "data/first_id.hpp"
#include "data/preparation.hpp"
#include "tables/readers.hpp"
#include "tables/row_count.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

bool is_parquet(const InputFile& input) {
  const fs::path& path = input.path;
  if (path.extension() == ".parquet") return true;
  std::string magic(4, '\0');
  if (input.regular) std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == "PAR1" && path.extension() != ".csv";
}

/// What a rank reads of a file.
struct Portion {
  Sink* file;
  Share share;
};

/// A text file must be whole. A file that cannot be opened fails in its turn, so that the first faulty one is
/// named.
std::vector<ReadTask> tasks_of(const Portion& portion) try {
  if (is_parquet(portion.file->input())) return parquet_tasks(*portion.file, portion.share);
  return {[file = portion.file] { read_text(*file, {}); }};
} catch (const InputError&) {
  return {[error = std::current_exception()] { std::rethrow_exception(error); }};
}

/// Threads take row groups and whole text files from one list, so none waits at the end of a file.
void read_side_by_side(const std::vector<Portion>& portions) {
  std::vector<std::vector<ReadTask>> of_file(portions.size());
  parallel_for(portions.size(), 1, [&](std::size_t i) { of_file[i] = tasks_of(portions[i]); });
  std::vector<ReadTask> tasks;
  for (std::vector<ReadTask>& some : of_file) std::ranges::move(some, std::back_inserter(tasks));
  parallel_for(tasks.size(), 1, [&](std::size_t i) { tasks[i](); });
}

Offset bytes_of(std::span<const InputFile> files) {
  Offset total = 0;
  for (const InputFile& file : files) total += file.bytes;
  return total;
}

/// Many small files go whole to one rank each. The others are shared by all ranks.
void read_files(Communicator& ranks, std::deque<Sink>& files, Offset total, ReadWatch& watch) {
  std::vector<Portion> portions;
  std::vector<Sink*> shared;
  std::vector<Sink*> dealt;
  watch.run([&] {
    int small_files = 0;
    for (Sink& file : files) {
      if (!file.input().regular || file.input().bytes * 4 * ranks.size() > total) {
        shared.push_back(&file);
      } else if (small_files++ % ranks.size() == ranks.rank()) {
        portions.push_back({&file, {}});
      }
    }
    const Share share{ranks.rank(), ranks.size()};
    for (Sink* file : shared) {
      if (is_parquet(file->input())) {
        portions.push_back({file, share});
        continue;
      }
      // A large text file takes all threads by itself.
      read_side_by_side(std::exchange(portions, {}));
      if (!read_text(*file, share)) dealt.push_back(file);
    }
    read_side_by_side(portions);
  });
  // Each rank decided this from a file's first rows, which may differ where no sample fell.
  const std::string count = std::to_string(dealt.size());
  agree_on_terms(ranks, std::array{Term{"dealt", "how many files cannot be cut at line ends", count}});
  for (Sink* file : dealt) deal_text(ranks, *file);
}

/// A file's counts over all ranks.
struct Tally {
  Offset records = 0;
  Offset rejected = 0;
  Offset first_rejected = 0;
  int first_rejecter = 0;
  std::optional<ValueKind> values;
  std::optional<Offset> promised;

  Tally& operator+=(const Tally& other) {
    if (other.rejected > 0 && (rejected == 0 || other.first_rejected < first_rejected)) {
      first_rejected = other.first_rejected;
      first_rejecter = other.first_rejecter;
    }
    records += other.records;
    rejected += other.rejected;
    values = std::max(values, other.values);
    promised = std::max(promised, other.promised);
    return *this;
  }
};

/// Says what was found, and refuses what is wrong with the files together. Returns the kind of their values.
ValueKind report(Communicator& ranks, const std::deque<Sink>& files, std::span<const fs::path> paths,
                 const ReadOptions& options) {
  std::string described;
  Offset records = 0;
  const Sink* first = nullptr;
  ValueKind values = ValueKind::kNone;
  for (const Sink& file : files) {
    const std::string name = file.path();
    if (!file.description.empty() && std::exchange(described, file.description) != file.description) {
      options.on_note(fmt::format("{}: {}", name, described));
    }
    const auto tally = sum_values(ranks, Tally{file.records, file.rejected(), file.first_rejected(),
                                               ranks.rank(), file.values, file.promised_records});
    const std::string reason =
        tally.rejected > 0 ? broadcast_text(ranks, file.first_reason(), tally.first_rejecter) : "";
    const std::string fault = fmt::format("{} {}: {}", file.row_word, tally.first_rejected, reason);
    collectively(ranks, [&] {
      if (tally.rejected > 0 && !options.skip_bad_rows)
        refuse("{}, {} (--skip-bad-rows leaves such rows out)", name, fault);
      if (tally.promised && *tally.promised != tally.records + tally.rejected) {
        refuse("{}: its header claims {} entries, and it holds {}", name, *tally.promised,
               tally.records + tally.rejected);
      }
      if (tally.records > 0 && first != nullptr &&
          (tally.values == ValueKind::kNone) != (values == ValueKind::kNone)) {
        refuse("only one of {} and {} has a value column; --value-column none ignores it",
               first->path().string(), name);
      }
    });
    if (tally.rejected > 0) {
      options.on_warning(fmt::format("{}: skipped {} bad row{}; the first is {}", name, tally.rejected,
                                     tally.rejected == 1 ? "" : "s", fault));
    }
    if (tally.records > 0 && first == nullptr) {
      first = &file;
      values = tally.values.value_or(ValueKind::kNone);
    }
    records += tally.records;
  }
  collectively(ranks, [&] {
    if (records == 0) refuse("{} holds no rows of data", paths[0].string());
  });
  return values;
}

void describe_rows(Communicator& ranks, const Interactions& data, const ReadOptions& options) {
  const std::string user = first_id(ranks, data.users);
  options.on_note(
      fmt::format("a user is {}, and an item {}", shown(user), shown(first_id(ranks, data.items))));
  std::ranges::for_each(describe_preparation(data), options.on_note);
  std::ranges::for_each(data.warnings, options.on_warning);
}

Interactions read_with(Communicator& ranks, std::span<const fs::path> paths, const ReadOptions& options,
                       KeptRows* kept = nullptr) {
  collectively(ranks, [&] { validate(options.preparation); });
  const InputFiles inputs(ranks, paths);
  const Offset total = bytes_of(inputs.files());
  ReadWatch watch(ranks, options, std::ranges::all_of(inputs.files(), &InputFile::regular) ? total : 0);
  InteractionsBuilder builder(options.preparation, {.times = options.times, .sources = kept != nullptr});
  std::deque<Sink> files;
  for (const InputFile& input : inputs.files()) {
    options.on_file(input.path, input.bytes);
    files.emplace_back(builder, input, files.size(), options, watch).kept = kept;
  }
  if (options.on_least_rows && !options.skip_bad_rows && options.preparation == Preparation()) {
    const Offset rows = least_rows(ranks, files);
    collectively(ranks, [&] { options.on_least_rows(rows); });
  }
  inputs.read_unchanged([&] { read_files(ranks, files, total, watch); });
  watch.finish();
  const ValueKind values = report(ranks, files, paths, options);
  Interactions data = std::move(builder).finish(values, ranks);
  describe_rows(ranks, data, options);
  // The reading threads' small blocks would otherwise stay with the process,
  // and training uses none of them again.
  arrow::default_memory_pool()->ReleaseUnused();
  malloc_trim(0);
  return data;
}

}  // namespace

Interactions read_interactions(std::span<const fs::path> paths, const ReadOptions& options) {
  return read_with(*single_rank(), paths, options);
}

Interactions read_and_keep(std::span<const fs::path> paths, const ReadOptions& options, KeptRows& kept) {
  Interactions data = read_with(*single_rank(), paths, options, &kept);
  kept.close();

  return data;
}

Interactions read_share(Context& context, std::span<const fs::path> paths, const ReadOptions& options) {
  const ThreadScope threads(context.threads());
  return read_with(context.communicator(), paths, options);
}

}  // namespace halfstep

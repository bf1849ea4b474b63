// Shares the files among the ranks.

#include <arrow/memory_pool.h>

#include <algorithm>
#include <deque>

#include "base/fail.hpp"
#include "base/host_memory.hpp"
#include "base/parallel.hpp"
#include "base/profiled.hpp"
#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "data/first_id.hpp"
#include "data/preparation.hpp"
#include "tables/file_format.hpp"
#include "tables/read_report.hpp"
#include "tables/readers.hpp"
#include "tables/row_count.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

/// What a rank reads of a file.
struct Portion {
  Sink* file;
  Share share;
};

/// A text file must be whole. A file that cannot be opened fails in its turn, so that the first faulty one is
/// named.
std::vector<ReadTask> tasks_of(const Portion& portion) try {
  const Format format = format_of(portion.file->input());
  if (format == Format::kParquet) return parquet_tasks(*portion.file, portion.share);
  if (format == Format::kNpz) return {[portion] { read_sparse_npz(*portion.file, portion.share); }};
  if (format != Format::kText) return ipc_tasks(*portion.file, portion.share, format == Format::kArrowStream);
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
    Offset before = 0;
    for (Sink* file : shared) {
      if (format_of(file->input()) != Format::kText) {
        // A file may have fewer row groups than there are ranks, so its first goes to the rank that its
        // middle falls to, among the bytes of all.
        const auto first =
            static_cast<int>((before + file->input().bytes / 2) * ranks.size() / std::max<Offset>(total, 1));
        portions.push_back({file, {(ranks.rank() + ranks.size() - first) % ranks.size(), ranks.size()}});
        before += file->input().bytes;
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

void describe_rows(Communicator& ranks, const Interactions& data, const ReadOptions& options) {
  const std::string user = first_id(ranks, data.users);
  if (!user.empty())
    options.on_note(
        fmt::format("a user is {}, and an item {}", shown(user), shown(first_id(ranks, data.items))));
  std::ranges::for_each(describe_preparation(data), options.on_note);
  std::ranges::for_each(data.warnings, options.on_warning);
}

Interactions read_with(Communicator& ranks, std::span<const fs::path> paths, const ReadOptions& options,
                       KeptRows* kept = nullptr) {
  const Profiled profiled("read");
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
  const ValueKind values = report_reading(ranks, files, paths[0], options);
  Interactions data = std::move(builder).finish(values, ranks);
  describe_rows(ranks, data, options);
  // The reading threads' small blocks would otherwise stay with the process,
  // and training uses none of them again.
  arrow::default_memory_pool()->ReleaseUnused();
  return_freed_memory();
  return data;
}

}  // namespace

Interactions read_interactions(std::span<const fs::path> paths, const ReadOptions& options) {
  return read_with(*single_rank(), paths, options);
}

Interactions read_and_keep(std::span<const fs::path> paths, const ReadOptions& options, KeptRows& kept) {
  Interactions data = read_with(*single_rank(), paths, options, &kept);
  kept.close();
  if (!options.times) data.times = kept.times_of(data.sources, options.date_order);
  return data;
}

Interactions read_share(Context& context, std::span<const fs::path> paths, const ReadOptions& options) {
  const ThreadScope threads(context.threads());
  return read_with(context.communicator(), paths, options);
}

}  // namespace halfstep

#include "tables/row_count.hpp"

#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "io/file.hpp"
#include "tables/headings.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

constexpr Offset kSampleBytes = 4096;
constexpr Offset kMostSamples = 32;

/// A blank row may have separators, and a row of data has two ids.
bool holds_data(std::string_view line) {
  if (is_comment(line) || is_numbered_heading(line)) return false;
  constexpr std::string_view kFiller = " \t\r,;|:\"";
  return line.find_first_not_of(kFiller) != line.find_last_not_of(kFiller);
}

/// Among its whole lines. None if it is not text, or if a row may span lines within quotes.
Offset rows_in(std::string_view sample) {
  if (sample.find('\0') != std::string_view::npos) return 0;
  Offset rows = 0;
  for (std::size_t end = sample.find('\n'); end != std::string_view::npos;) {
    sample.remove_prefix(end + 1);
    end = sample.find('\n');
    if (end == std::string_view::npos) break;
    const std::string_view line = sample.substr(0, end);
    if (std::ranges::count(line, '"') % 2 != 0) return 0;
    rows += holds_data(line) ? 1 : 0;
  }
  return rows;
}

/// As if the whole file were a tenth sparser than the sparsest of some evenly spread samples.
Offset least_text_rows(const File& file) {
  const auto size = static_cast<Offset>(file.size());
  const Offset samples = std::min(size / kSampleBytes, kMostSamples);
  std::string sample(kSampleBytes, '\0');
  Offset fewest = kSampleBytes;
  for (Offset i = 0; i < samples; ++i) {
    file.read_at((size - kSampleBytes) / std::max<Offset>(samples - 1, 1) * i,
                 std::as_writable_bytes(std::span(sample)));
    fewest = std::min(fewest, rows_in(sample));
  }
  return size / kSampleBytes * fewest * 9 / 10;
}

/// Whatever is wrong with a file is left to its reader, which names the first faulty one.
Offset least_rows_of(const std::filesystem::path& path) try {
  if (!std::filesystem::is_regular_file(path)) return 0;
  const File file = File::open(path);
  std::string magic(4, '\0');
  file.read_at(0, std::as_writable_bytes(std::span(magic)));
  if (magic != "PAR1") return least_text_rows(file);
  // A footer may claim anything, and the sum over files must not overflow.
  return std::clamp<Offset>(parquet::ParquetFileReader::OpenFile(path)->metadata()->num_rows(), 0,
                            Offset{1} << 40);
} catch (const InputError&) {
  return 0;
} catch (const parquet::ParquetException&) {
  return 0;
}

}  // namespace

Offset least_rows(Communicator& ranks, const std::deque<Sink>& files) {
  Offset own = 0;
  collectively(ranks, [&] {
    own = parallel_sum<Offset>(std::ssize(files), 1, [&](Offset i) {
      return i % ranks.size() == ranks.rank() ? least_rows_of(files[i].path()) : 0;
    });
  });
  return sum_values(ranks, own);
}

}  // namespace halfstep

#include "tables/text_sample.hpp"

#include <limits>
#include <map>
#include <tuple>

#include "base/fail.hpp"
#include "tables/chosen_columns.hpp"
#include "tables/headings.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

/// A title may fill this many lines above a header, not counting comments.
constexpr int kLongestPreamble = 100;

constexpr Separator kSeparators[] = {{"::", "::", 3},   {"\t", "tab", 3}, {";", "semicolon", 2},
                                     {",", "comma", 1}, {"|", "pipe", 1}, {kSpaces, "space", 0}};

/// The first record with known names that has the data's width. Rows of data end the search.
void find_named_header(TextSample& sample, const ReadOptions& options) {
  const std::vector<Record>& records = sample.records;
  const int usual_width = sample.usual_width;
  int most_names = 0;
  int passed = 0;
  for (std::size_t i = 0; i < records.size() && passed < kLongestPreamble; ++i) {
    const Record& record = records[i];
    passed += record.comment ? 0 : 1;
    const bool like_data = record.has_number() && !record.comment && record.width() == usual_width;
    const bool next_like_data =
        i + 1 < records.size() && records[i + 1].has_number() && records[i + 1].width() == usual_width;
    if (like_data && next_like_data) return;
    const int names = record.has_number() ? 0 : count_known_names(record.cells, options);
    const bool splits_data = i + 1 == records.size() || usual_width >= 2;
    const bool right_width =
        record.width() == usual_width || (sample.separator.text != kSpaces && !record.comment);
    if (names >= 2 && names > most_names && splits_data && right_width) {
      sample.header = i;
      most_names = names;
    }
  }
}

TextSample sample_under(const Separator& separator, std::string_view head, std::size_t start, bool whole,
                        const ReadOptions& options) {
  TextSample sample{separator};
  RecordScanner scanner(head.substr(start), separator.text);
  for (std::size_t begin = start; sample.plain < kSampleRows && scanner.next();
       begin = start + scanner.position()) {
    Record record{begin, start + scanner.position(), {}, false};
    if (record.end == head.size() && !whole) break;
    for (const Field& field : scanner.fields()) record.cells.push_back(field.text());
    const std::string_view text = head.substr(begin, record.end - begin);
    record.comment = is_comment(text);
    if (record.comment && separator.text == kSpaces && record.cells[0].size() == 1)
      record.cells.erase(record.cells.begin());
    record.comment |= is_numbered_heading(text);
    if (record.filled() == 0) continue;
    sample.plain += record.comment ? 0 : 1;
    sample.records.push_back(std::move(record));
  }
  std::map<int, int> widths;
  for (const Record& record : sample.records) widths[record.width()] += record.comment ? 0 : 1;
  for (const auto& [width, count] : widths) {
    if (width >= 2 && count > 0 && count >= sample.fitting)
      std::tie(sample.usual_width, sample.fitting) = std::pair(width, count);
  }
  if (options.header != false) find_named_header(sample, options);
  return sample;
}

/// A named header decides. Else the separator that gives most records one width,
/// where a few odd lines do not count.
auto merit_of(const TextSample& sample) {
  const bool fits_nearly_all = sample.fitting * 10 >= sample.plain * 9;
  return std::tuple(sample.header.has_value(),
                    fits_nearly_all ? std::numeric_limits<int>::max() : sample.fitting,
                    sample.separator.trust, sample.usual_width);
}

/// Whether tabs alone would leave several numbers in most users or items, where all else is numbers too.
bool mixes_spaces_in(const TextSample& tabs, const TextSample& spaces) {
  const auto is_numbers = [](const Record& record) {
    return record.comment || std::ranges::all_of(record.cells, [](const std::string& cell) {
             return to_number(cell).has_value();
           });
  };
  const auto has_spaced_id = [](const Record& record) {
    return !record.comment && record.width() >= 2 &&
           (record.cells[0] + record.cells[1]).find(' ') != std::string::npos;
  };
  return std::ranges::count_if(tabs.records, has_spaced_id) * 2 > tabs.plain &&
         std::ranges::all_of(spaces.records, is_numbers);
}

}  // namespace

TextSample sample_text(std::string_view head, std::size_t start, bool whole, const ReadOptions& options) {
  if (!options.separator.empty()) {
    const auto is_meant = [&](const Separator& known) {
      return options.separator == known.name || options.separator == known.text;
    };
    if (const auto* known = std::ranges::find_if(kSeparators, is_meant); known != std::end(kSeparators)) {
      return sample_under(*known, head, start, whole, options);
    }
    if (options.separator.size() != 1 || options.separator == "\"" || is_line_end(options.separator[0])) {
      refuse("--separator must be one character, ::, tab or space, not {}", shown(options.separator));
    }
    return sample_under({options.separator, options.separator, 0}, head, start, whole, options);
  }
  std::vector<TextSample> samples;
  for (const Separator& separator : kSeparators)
    samples.push_back(sample_under(separator, head, start, whole, options));
  TextSample& best = *std::ranges::max_element(samples, {}, merit_of);
  TextSample& spaces = samples.back();
  return std::move(best.separator.text == "\t" && mixes_spaces_in(best, spaces) ? spaces : best);
}

bool is_preamble(const Record& record, int width) {
  if (record.comment) return true;
  if (to_number(record.cells[0])) return false;
  return record.filled() < 2 || (record.width() != width && !record.has_number());
}

}  // namespace halfstep

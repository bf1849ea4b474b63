// Matrix Market as a dense matrix with all its digits. src/tables reads the coordinate form as interactions.

#include <unistd.h>

#include <charconv>

#include "base/fail.hpp"
#include "io/market_header.hpp"
#include "io/matrix_formats.hpp"

namespace halfstep {
namespace {

template <class Number>
Number next_number(MarketWords& words) {
  std::string_view word = words.next();
  if (word.empty()) refuse("it ends before all the numbers that its header claims");
  if (word.starts_with('+')) word.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size())
    refuse("{} is not a {}number", shown(word), std::is_integral_v<Number> ? "whole " : "");
  return value;
}

MarketHeader checked_header(std::string_view text) {
  MarketHeader header = parse_market_header(text);
  check_matrix_size(header.rows, header.columns);
  if (header.mirror() != 0 && header.rows != header.columns)
    refuse("it is {}, but not square", header.symmetry);
  return header;
}

}  // namespace

MatrixFile inspect_market(std::string_view head) {
  const MarketHeader header = checked_header(head);
  return {header.rows, header.columns, header.sparse, true};
}

template <class T>
HostMatrix<T> parse_market(std::string_view text) {
  const MarketHeader header = checked_header(text);
  const Offset rows = header.rows;
  const Offset columns = header.columns;
  const bool pattern = header.pattern();
  const int mirror = header.mirror();
  // A header may claim anything, so it is checked before memory is taken for it.
  const Offset room = header.sparse ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 / Offset{sizeof(T)}
                                    : 2 * std::ssize(text);
  if (rows * columns > room)
    refuse("its header claims {} x {} cells, more than {} can hold", rows, columns,
           header.sparse ? "memory" : "the file");

  HostMatrix<T> matrix{rows, columns, Array<T>(rows * columns, 0)};
  const View<T> cells = matrix.view();
  MarketWords words(text.substr(header.end));
  const auto add = [&](Offset i, Offset j) {
    const auto value = static_cast<T>(pattern ? 1 : next_number<double>(words));
    cells(i, j) += value;
    if (mirror != 0 && i != j) cells(j, i) += mirror * value;
  };
  for (Offset left = header.entries; left > 0; --left) {
    const auto i = next_number<Offset>(words);
    const auto j = next_number<Offset>(words);
    if (i < 1 || i > rows || j < 1 || j > columns)
      refuse("the entry at row {}, column {} lies outside its {} x {}", i, j, rows, columns);
    add(i - 1, j - 1);
  }
  for (Offset j = 0; j < columns && !header.sparse; ++j) {
    for (Offset i = mirror == 0 ? 0 : mirror > 0 ? j : j + 1; i < rows; ++i) add(i, j);
  }
  if (!words.next().empty()) refuse("it holds more numbers than its header claims");
  return matrix;
}

template HostMatrix<float> parse_market(std::string_view);
template HostMatrix<double> parse_market(std::string_view);

}  // namespace halfstep

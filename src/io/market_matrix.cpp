// Matrix Market as a dense matrix with all its digits. src/tables reads the coordinate form as interactions.

#include <unistd.h>

#include <charconv>

#include "base/fail.hpp"
#include "io/matrix_formats.hpp"

namespace halfstep {
namespace {

/// The words of a text, without its comments.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) {}

  std::string_view next() {
    constexpr std::string_view kBlank = " \t\r\n";
    skip_to(rest_.find_first_not_of(kBlank));
    while (rest_.starts_with('%')) skip_to(rest_.find_first_not_of(kBlank, rest_.find_first_of("\r\n")));
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kBlank));
    skip_to(word.size());
    return word;
  }

  template <class Number>
  Number number() {
    std::string_view word = next();
    if (word.empty()) refuse("it ends before all the numbers that its header claims");
    if (word.starts_with('+')) word.remove_prefix(1);
    Number value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size())
      refuse("{} is not a {}number", shown(word), std::is_integral_v<Number> ? "whole " : "");
    return value;
  }

 private:
  void skip_to(std::size_t at) { rest_.remove_prefix(std::min(at, rest_.size())); }

  std::string_view rest_;
};

struct MarketHead {
  MatrixFile matrix;
  bool pattern = false;
  /// An entry off the diagonal also stands for its mirror image, times this.
  int mirror = 0;
  Words rest;
};

MarketHead parse_head(std::string_view text) {
  Words words(text.substr(2));
  std::array<std::string, 5> banner;
  for (std::string& word : banner)
    std::ranges::transform(words.next(), std::back_inserter(word),
                           [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
  const auto& [name, object, form, field, symmetry] = banner;
  const bool sparse = form == "coordinate";
  const int mirror = symmetry == "symmetric" ? 1 : symmetry == "skew-symmetric" ? -1 : 0;
  if (object != "matrix" || !(sparse || form == "array") ||
      !(field == "real" || field == "integer" || (sparse && field == "pattern")) ||
      (mirror == 0 && symmetry != "general"))
    refuse("a Matrix Market file must be a matrix of pattern, integer or real entries");
  const MatrixFile matrix{words.number<Offset>(), words.number<Offset>(), sparse, true};
  check_matrix_size(matrix.rows, matrix.columns);
  if (mirror != 0 && matrix.rows != matrix.columns) refuse("it is {}, but not square", symmetry);
  return {matrix, field == "pattern", mirror, words};
}

}  // namespace

MatrixFile inspect_market(std::string_view head) { return parse_head(head).matrix; }

template <class T>
HostMatrix<T> parse_market(std::string_view text) {
  MarketHead head = parse_head(text);
  const Offset rows = head.matrix.rows;
  const Offset columns = head.matrix.columns;
  // A header may claim anything, so it is checked before memory is taken for it.
  const Offset room = head.matrix.sparse
                          ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 / Offset{sizeof(T)}
                          : 2 * std::ssize(text);
  if (rows * columns > room)
    refuse("its header claims {} x {} cells, more than {} can hold", rows, columns,
           head.matrix.sparse ? "memory" : "the file");

  HostMatrix<T> matrix{rows, columns, Array<T>(rows * columns, 0)};
  const View<T> cells = matrix.view();
  const auto add = [&](Offset i, Offset j) {
    const auto value = static_cast<T>(head.pattern ? 1 : head.rest.number<double>());
    cells(i, j) += value;
    if (head.mirror != 0 && i != j) cells(j, i) += head.mirror * value;
  };
  for (Offset left = head.matrix.sparse ? head.rest.number<Offset>() : 0; left > 0; --left) {
    const auto i = head.rest.number<Offset>();
    const auto j = head.rest.number<Offset>();
    if (i < 1 || i > rows || j < 1 || j > columns)
      refuse("the entry at row {}, column {} lies outside its {} x {}", i, j, rows, columns);
    add(i - 1, j - 1);
  }
  for (Offset j = 0; j < columns && !head.matrix.sparse; ++j) {
    for (Offset i = head.mirror == 0 ? 0 : head.mirror > 0 ? j : j + 1; i < rows; ++i) add(i, j);
  }
  if (!head.rest.next().empty()) refuse("it holds more numbers than its header claims");
  return matrix;
}

template HostMatrix<float> parse_market(std::string_view);
template HostMatrix<double> parse_market(std::string_view);

}  // namespace halfstep

// libFuzzer's entry points, and the parsers of tables and matrices. See fuzz.sh.

#include "tests/system/fuzz_readers.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "halfstep/error.hpp"
#include "halfstep/matrix_files.hpp"
#include "halfstep/tables.hpp"
#include "tables/times.hpp"

namespace halfstep::fuzz {
namespace {

void read_table(std::string_view text, const ReadOptions& options) {
  const Interactions data = read_interactions(std::array{as_file(text)}, options);
  for (const auto& [user, item, value] : data.entries) {
    require(user >= 0 && user < data.users.size() && item >= 0 && item < data.items.size());
    require(id_fault(data.users[user]) == nullptr && id_fault(data.items[item]) == nullptr);
    require(value_fault(value) == nullptr);
  }
  require(data.times.empty() || data.times.size() == data.entries.size());
  require(std::ranges::all_of(data.times, [](double time) { return std::isfinite(time); }));
}

void read_delimited(const Input& input) {
  // Arrow parses Parquet and its own formats, and is not ours to fuzz.
  if (input.text.starts_with("PAR1") || input.text.starts_with("ARROW1") ||
      input.text.starts_with("\xff\xff\xff\xff"))
    return;
  ReadOptions options{.skip_bad_rows = input.bit(0), .times = input.bit(1)};
  if (input.bit(2)) options.header = input.bit(3);
  if (input.bit(4)) options.decimal_comma = input.bit(3);
  if (input.bit(3) && !input.bit(2) && !input.bit(4))
    options.layout = input.bit(1) ? TableLayout::kWide : TableLayout::kAdjacency;
  constexpr std::array kSeparators{"", "::", "space", "tab", ",", ";", "|", ""};
  options.separator = kSeparators.at(input.choice >> 5U);
  if (input.choice >> 5U == kSeparators.size() - 1) {
    options.user_column = "2";
    options.item_column = "item";
    options.time_column = "4";
  }
  read_table(input.text, options);
}

void read_time(const Input& input) { require(std::isfinite(to_time(input.text))); }

template <class T>
void read_dense(std::string_view text) {
  const std::filesystem::path path = as_file(text);
  const MatrixFile file = inspect_matrix(path).value();
  // A few bytes of the coordinate form may rightly stand for gigabytes.
  if (file.sparse && file.rows * file.columns > 1 << 20) return;
  const HostMatrix<T> matrix = read_matrix<T>(path);
  require(matrix.rows == file.rows && matrix.columns == file.columns);
  require(std::ssize(matrix.values) == file.rows * file.columns);
}

// These two put the format's first bytes before the input, so that no mutation turns it into another format.
void read_market(const Input& input) {
  const std::string text = fmt::format("{}%%MatrixMarket{}", input.bit(3) ? "\xef\xbb\xbf" : "", input.text);
  if (input.bit(1)) return input.bit(0) ? read_dense<double>(text) : read_dense<float>(text);
  read_table(text, {.skip_bad_rows = input.bit(0), .times = input.bit(2)});
}

void read_npy(const Input& input) {
  const std::string bytes = "\x93NUMPY" + std::string(input.text);
  input.bit(0) ? read_dense<double>(bytes) : read_dense<float>(bytes);
}

struct Parser {
  std::string_view name;
  void (*read)(const Input&);
};

constexpr std::array kParsers{Parser{"text", read_delimited},     Parser{"time", read_time},
                              Parser{"market", read_market},      Parser{"npy", read_npy},
                              Parser{"model", read_model},        Parser{"job", read_job_file},
                              Parser{"option", read_option_value}};

const Parser& chosen_parser() {
  const char* name = std::getenv("HALFSTEP_FUZZ_PARSER");
  const auto* parser = std::ranges::find(kParsers, name != nullptr ? name : "", &Parser::name);
  if (parser == kParsers.end()) throw Error("HALFSTEP_FUZZ_PARSER must name a parser of tests/fuzz.sh");
  return *parser;
}

}  // namespace

std::filesystem::path as_file(std::string_view text) {
  static const int kFile = memfd_create("input", 0);
  require(ftruncate(kFile, 0) == 0 && pwrite(kFile, text.data(), text.size(), 0) == std::ssize(text));
  return fmt::format("/proc/self/fd/{}", kFile);
}

}  // namespace halfstep::fuzz

// NOLINTBEGIN(readability-identifier-naming)
/// The first argument is the corpus, or an input to run again.
extern "C" int LLVMFuzzerInitialize(const int* count, char** const* arguments) {
  namespace fuzz = halfstep::fuzz;
  if (fuzz::chosen_parser().read == fuzz::read_model) fuzz::prepare_models(*count > 1 ? (*arguments)[1] : "");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  static const auto kRead = halfstep::fuzz::chosen_parser().read;
  if (size > 0) kRead({bytes[0], {reinterpret_cast<const char*>(bytes) + 1, size - 1}});
  return 0;
} catch (const halfstep::InputError&) {
  return 0;
}
// NOLINTEND(readability-identifier-naming)

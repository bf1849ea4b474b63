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
#include "io/npz.hpp"
#include "tables/times.hpp"

namespace halfstep::fuzz {
namespace {

void read_table(const std::filesystem::path& path, const ReadOptions& options) {
  const Interactions data = read_interactions(std::array{path}, options);
  for (const auto& [user, item, value] : data.entries) {
    require(user >= 0 && user < data.users.size() && item >= 0 && item < data.items.size());
    require(id_fault(data.users[user]) == nullptr && id_fault(data.items[item]) == nullptr);
    require(value_fault(value) == nullptr);
  }
  require(data.times.empty() || data.times.size() == data.entries.size());
  require(std::ranges::all_of(data.times, [](double time) { return std::isfinite(time); }));
}

void read_delimited(const Input& input) {
  if (is_for_arrow(input.text)) return;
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
  read_table(as_file(input.text), options);
}

void read_time(const Input& input) {
  std::optional<DateOrder> order = DateEvidence(std::array{std::string(input.text)}).order;
  if (input.bit(0)) order = input.bit(1) ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  require(std::isfinite(to_time(input.text, order)));
}

/// The text is the value of one of the flags that prepare a log.
void read_preparation(const Input& input) {
  ReadOptions options;
  Preparation& steps = options.preparation;
  *std::array{&steps.since, &steps.until, &steps.half_life, &steps.event_weights}.at(input.choice % 4) =
      input.text;
  read_table(as_file("user,item,event,time\na,b,view,2024-01-31\na,c,cart,2024-03-01\nd,b,view,1999-12-31\n"),
             options);
}

/// Either an archive as it is, or the lines of the text as its arrays, under checksums that hold.
/// A line's first byte chooses the type of the rest.
void read_npz(const Input& input) {
  if (input.bit(0))
    return read_table(as_file("PK\3\4" + std::string(input.text)), {.skip_bad_rows = input.bit(1)});
  constexpr std::array kTypes{"|i1", "|u1", "<i2", "<i4", "<i8", "<u8", "<f4", "<f8"};
  File file = File::create(as_file(""));
  NpzWriter archive(file);
  std::string_view rest = input.text;
  for (const char* name :
       {"format", "shape", "data", input.bit(2) ? "row" : "indptr", input.bit(2) ? "col" : "indices"}) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.empty()) continue;
    const char* type = kTypes.at(static_cast<std::uint8_t>(line[0]) % kTypes.size());
    archive.add(name, type, {(std::ssize(line) - 1) / (type[2] - '0')},
                std::as_bytes(std::span(line).subspan(1)));
  }
  archive.finish();
  read_table(file.path(), {.skip_bad_rows = input.bit(1)});
}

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
  read_table(as_file(text), {.skip_bad_rows = input.bit(0), .times = input.bit(2)});
}

void read_npy(const Input& input) {
  const std::string bytes = "\x93NUMPY" + std::string(input.text);
  input.bit(0) ? read_dense<double>(bytes) : read_dense<float>(bytes);
}

struct Parser {
  std::string_view name;
  void (*read)(const Input&);
};

constexpr std::array kParsers{Parser{"text", read_delimited},
                              Parser{"time", read_time},
                              Parser{"market", read_market},
                              Parser{"npy", read_npy},
                              Parser{"model", read_model},
                              Parser{"job", read_job_file},
                              Parser{"option", read_option_value},
                              Parser{"npz", read_npz},
                              Parser{"preparation", read_preparation},
                              Parser{"catalogue", read_features}};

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

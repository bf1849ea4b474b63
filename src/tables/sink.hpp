#pragma once

#include <atomic>
#include <limits>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "data/columns.hpp"
#include "halfstep/tables.hpp"
#include "io/input_files.hpp"
#include "tables/kept_rows.hpp"
#include "tables/read_watch.hpp"

namespace halfstep {

/// Where the rows of one file go. Many threads use it at once.
class Sink {
 public:
  Sink(InteractionsBuilder& builder, const InputFile& input, std::uint64_t number, const ReadOptions& options,
       ReadWatch& watch)
      : builder_(builder), input_(input), number_(number), options_(options), watch_(watch) {}

  [[nodiscard]] const InputFile& input() const { return input_; }
  [[nodiscard]] const std::filesystem::path& path() const { return input_.path; }
  /// Hears of the bytes of the file that have been read.
  [[nodiscard]] ReadWatch& watch() const { return watch_; }
  [[nodiscard]] const ReadOptions& options() const { return options_; }

  /// `place` rises through the file. Throws InputError, and adds nothing, if an id is faulty.
  /// `others` are the columns for `kept`.
  void add(TypedBatch rows, Offset place, std::vector<KeptColumn> others = {}) {
    rows.position = number_ << 44U | static_cast<std::uint64_t>(place);
    builder_.add_typed(rows);
    if (kept == nullptr) return;
    const Offset count = std::visit([](const auto& ids) { return std::ssize(ids); }, rows.users);
    kept->add(rows.position, count, std::move(others));
  }

  /// Records a row that cannot be read, by its line or row number.
  void reject(Offset row, std::string_view reason) {
    const std::scoped_lock lock(lock_);
    ++rejected_;
    if (row >= first_rejected_) return;
    first_rejected_ = row;
    first_reason_ = reason;
  }
  /// For a reader that learns only now how many lines came before its share.
  void renumber(Offset lines_before) { first_rejected_ += lines_before; }

  [[nodiscard]] Offset rejected() const { return rejected_; }
  [[nodiscard]] Offset first_rejected() const { return first_rejected_; }
  /// Once the reading is over.
  [[nodiscard]] const std::string& first_reason() const { return first_reason_; }
  /// Whether there is no point in reading on. It takes some rows to tell a bad one from a misread file.
  [[nodiscard]] bool stopped() const {
    constexpr Offset kRowsToJudgeBy = 500;
    return rejected_ > 0 && !options_.skip_bad_rows && records + rejected_ >= kRowsToJudgeBy;
  }

  void describe(const std::string& form, const Columns& columns) {
    description = form + "; " + columns.description;
    notes = columns.notes;
    warnings = columns.warnings;
    values = columns.values;
  }

  /// If set, is given the other columns of each batch.
  KeptRows* kept = nullptr;

  // What the reader found. Each text is one line.
  std::string description;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::optional<ValueKind> values;
  const char* row_word = "line";
  std::atomic<Offset> records = 0;
  /// How many records the file says it has.
  std::optional<Offset> promised_records;

 private:
  InteractionsBuilder& builder_;
  const InputFile& input_;
  std::uint64_t number_;
  const ReadOptions& options_;
  ReadWatch& watch_;
  std::mutex lock_;
  std::atomic<Offset> rejected_ = 0;
  std::atomic<Offset> first_rejected_ = std::numeric_limits<Offset>::max();
  std::string first_reason_;
};

/// Which part of a file to read.
struct Share {
  int part = 0;
  int parts = 1;
};

}  // namespace halfstep

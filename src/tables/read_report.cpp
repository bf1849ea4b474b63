#include "tables/read_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "io/file.hpp"

namespace halfstep {
namespace {

/// A file's counts over all ranks.
struct Tally {
  Offset records = 0;
  Offset rejected = 0;
  Offset first_rejected = 0;
  int first_rejecter = 0;
  std::optional<ValueKind> values;
  std::optional<Offset> promised;
  /// Of what its readers say of it, and one of them. A small file has only one.
  Checksum remarks;
  int reader = 0;

  Tally& operator+=(const Tally& other) {
    if (other.rejected > 0 && (rejected == 0 || other.first_rejected < first_rejected)) {
      first_rejected = other.first_rejected;
      first_rejecter = other.first_rejecter;
    }
    if (remarks.bytes == 0) std::tie(remarks, reader) = std::tie(other.remarks, other.reader);
    records += other.records;
    rejected += other.rejected;
    values = std::max(values, other.values);
    promised = std::max(promised, other.promised);
    return *this;
  }

  /// Too many rows are bad for accidents. Those that were read are then in doubt too.
  [[nodiscard]] bool seems_misread() const {
    return records == 0 || (rejected > 1 && rejected * 3 > records);
  }
};

Tally tally_of(Communicator& ranks, const Sink& file) {
  Tally own{file.records, file.rejected(), file.first_rejected(),
            ranks.rank(), file.values,     file.promised_records,
            {},           ranks.rank()};
  const std::string remarks =
      fmt::format("{}{}{}", file.description, fmt::join(file.notes, ""), fmt::join(file.warnings, ""));
  own.remarks.add(std::as_bytes(std::span(remarks)));
  return sum_values(ranks, own);
}

/// Passes on what one rank found in a file, and returns its description.
std::string tell_remarks(Communicator& ranks, const Sink& file, int reader, const ReadOptions& options) {
  const auto tell = [&](const std::vector<std::string>& own,
                        const std::function<void(const std::string&)>& hear) {
    std::istringstream lines(broadcast_text(ranks, fmt::to_string(fmt::join(own, "\n")), reader));
    for (std::string line; std::getline(lines, line);)
      hear(fmt::format("{}: {}", file.path().string(), line));
  };
  tell({file.description}, options.on_note);
  tell(file.notes, options.on_note);
  tell(file.warnings, options.on_warning);
  return broadcast_text(ranks, file.description, reader);
}

/// Refuses the file for its bad rows, or warns that they were skipped.
void tell_bad_rows(Communicator& ranks, const Sink& file, const Tally& tally, const std::string& description,
                   const ReadOptions& options) {
  const std::string name = file.path();
  const std::string fault = broadcast_text(
      ranks, fmt::format("{} {}: {}", file.row_word, tally.first_rejected, file.first_reason()),
      tally.first_rejecter);
  const std::string doubt = fmt::format(
      "Bad rows are {} of the {} read, so the likely cause is that the file is not as it was taken to be: "
      "{}. "
      "--separator, --header, --layout and the column flags say otherwise",
      tally.rejected, tally.rejected + tally.records, description);
  collectively(ranks, [&] {
    if (options.skip_bad_rows) return;
    if (tally.seems_misread()) refuse("{}, {}. {}", name, fault, doubt);
    refuse("{}, {} (--skip-bad-rows leaves such rows out)", name, fault);
  });
  options.on_warning(fmt::format("{}: skipped {} bad row{}{}; the first is {}{}", name, tally.rejected,
                                 tally.rejected == 1 ? "" : "s",
                                 tally.rejected > tally.records ? ", which is most of the file" : "", fault,
                                 tally.seems_misread() ? ". " + doubt : ""));
}

}  // namespace

ValueKind report_reading(Communicator& ranks, const std::deque<Sink>& files,
                         const std::filesystem::path& path, const ReadOptions& options) {
  Checksum told;
  std::string description;
  const Sink* first = nullptr;
  ValueKind values = ValueKind::kNone;
  for (const Sink& file : files) {
    const std::string name = file.path();
    const Tally tally = tally_of(ranks, file);
    if (tally.remarks.bytes > 0 && std::exchange(told, tally.remarks) != tally.remarks)
      description = tell_remarks(ranks, file, tally.reader, options);
    if (tally.rejected > 0) tell_bad_rows(ranks, file, tally, description, options);
    collectively(ranks, [&] {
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
    if (tally.records > 0 && first == nullptr) {
      first = &file;
      values = tally.values.value_or(ValueKind::kNone);
    }
  }
  collectively(ranks, [&] {
    if (first == nullptr && !options.may_be_empty) refuse("{} holds no rows of data", path.string());
  });
  return values;
}

}  // namespace halfstep

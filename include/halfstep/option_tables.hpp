#pragma once

// Each struct of options has one table, with a line for each option. The program's flags and help, the keys
// of job files and of model.json, Python's keywords, the checks of ranges and of --resume, and the manual's
// reference all follow from it. Only code that handles options by name needs this header.

#include <filesystem>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "halfstep/options.hpp"

namespace halfstep {

enum class OptionKind : std::uint8_t { kSwitch, kInteger, kUnsigned, kNumber, kSize, kText, kChoice, kList };

/// Nothing stands for an option that is left to the data. A size is unsigned, and a choice is its word.
using OptionValue =
    std::variant<std::monostate, bool, int, std::uint64_t, double, std::string, std::vector<std::string>>;

/// Reads and writes one member of a struct, which must outlive it.
struct OptionField {
  OptionField() = default;
  // These are implicit, so that a line of a table can simply name its member.
  OptionField(bool& member);
  OptionField(int& member);
  OptionField(std::uint64_t& member);
  OptionField(double& member);
  OptionField(std::string& member);
  OptionField(std::filesystem::path& member);
  OptionField(std::vector<std::string>& member);

  template <class Enum>
    requires std::is_enum_v<Enum>
  OptionField(Enum& member)
      : kind(OptionKind::kChoice),
        words(kNames<Enum>.begin(), kNames<Enum>.end()),
        get([&member] { return std::string(name_of(member)); }),
        set([&member](const OptionValue& word) {
          member = named<Enum>(std::get<std::string>(word)).value();
        }) {}

  template <class T>
  OptionField(std::optional<T>& member) {
    T sample{};
    *this = OptionField(sample);
    optional = true;
    get = [&member] { return member ? OptionField(*member).get() : OptionValue(); };
    set = [&member](const OptionValue& value) { OptionField(member.emplace()).set(value); };
  }

  OptionKind kind = OptionKind::kText;
  /// What a choice may be.
  std::vector<std::string> words;
  bool optional = false;
  /// A switch that turns its member off, as --no-bias does.
  bool inverted = false;
  std::function<OptionValue()> get;
  /// The value must be of the field's kind.
  std::function<void(const OptionValue&)> set;
};

/// The headings of the help, in their order. --help leaves those from kSolver on to --help-all.
enum class OptionGroup : std::uint8_t {
  kArguments,
  kCommon,
  kModel,
  kFeatures,
  kSearch,
  kValidation,
  kOtherModels,
  kStopping,
  kCheckpoints,
  kColumns,
  kEvents,
  kOutput,
  kSolver,
  kTextFiles,
  kHardware
};
template <>
inline constexpr std::array kNames<OptionGroup> = {
    "Arguments",        "Common options", "Model",    "Side features", "Search",
    "Validation",       "Other models",   "Stopping", "Checkpoints",   "Columns",
    "Preparing events", "Output",         "Solver",   "Text files",    "Hardware and ranks"};

/// The numbers that an option takes: from `least` to `most`, unless that end is open.
struct OptionRange {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  bool open_below = false;
  bool open_above = false;
};

/// Whether a training option may differ from that of the run that --resume continues.
enum class OnResume : std::uint8_t {
  kMustMatch,
  kMayChange,
  /// It must match, but its default is a sum over the data: other data is the likelier cause of a change,
  /// and the last digits do not count.
  kFollowsData
};

struct OptionTraits {
  OptionRange range;
  OnResume on_resume = OnResume::kMustMatch;
  bool required = false;
  /// Python has no keyword for it: it is for several ranks, or only the opposite of another.
  bool program_only = false;
};

struct Option {
  /// The flag without its dashes, which is also the key in a job file. One of kArguments has no flag.
  std::string name;
  OptionField field;
  std::string help;
  OptionGroup group = OptionGroup::kCommon;
  OptionTraits traits = {};

  /// "--cg-steps", or an argument's name.
  [[nodiscard]] std::string flag() const;
  /// "cg_steps", as Python and model.json have it.
  [[nodiscard]] std::string keyword() const;
  /// The value as a flag would give it, or empty if there is none.
  [[nodiscard]] std::string text() const;
  /// As in "from 0 to 1", or empty if any number will do.
  [[nodiscard]] std::string range_text() const;

  /// Sets the member from a flag's text, or from one text for each element of a list. Throws InputError.
  void parse(std::span<const std::string> texts) const;
  /// Throws the InputError for a value of the wrong kind.
  [[noreturn]] void reject(std::string_view given) const;
};

using OptionTable = std::vector<Option>;

OptionTable joined(std::initializer_list<OptionTable> tables);
/// Throws InputError, naming the flag, for the first number that is out of its range.
void check_ranges(const OptionTable& table);

template <class Options>
void check_ranges_of(Options options) {
  check_ranges(table_of(options));
}

struct ContextOptions;
struct Destination;
struct Gate;
struct JobOptions;
struct PolarOptions;
struct Preparation;
struct ReadOptions;
struct SplitOptions;
struct TuneOptions;

OptionTable table_of(TrainOptions& options);
OptionTable table_of(NmfOptions& options);
OptionTable table_of(SequenceOptions& options);
OptionTable table_of(PolarOptions& options);
OptionTable table_of(TuneOptions& options);
OptionTable table_of(SplitOptions& options);
OptionTable table_of(Preparation& options);
OptionTable table_of(ReadOptions& options);
OptionTable table_of(ContextOptions& options);
OptionTable table_of(JobOptions& options);
OptionTable table_of(Destination& destination);
OptionTable table_of(Gate& gate);

// The whole jobs' tables hold those of their parts.
struct AlignJob;
struct AudienceJob;
struct EvaluationJob;
struct ExplanationJob;
struct ExportJob;
struct ExtensionJob;
struct NmfJob;
struct PolarJob;
struct PredictionJob;
struct RecommendationJob;
struct SequenceJob;
struct SimilarityJob;
struct SplitJob;
struct TrainingJob;
struct TuningJob;

OptionTable table_of(TrainingJob& job);
OptionTable table_of(TuningJob& job);
OptionTable table_of(NmfJob& job);
OptionTable table_of(PolarJob& job);
OptionTable table_of(SequenceJob& job);
OptionTable table_of(AlignJob& job);
OptionTable table_of(EvaluationJob& job);
OptionTable table_of(RecommendationJob& job);
OptionTable table_of(SimilarityJob& job);
OptionTable table_of(PredictionJob& job);
OptionTable table_of(AudienceJob& job);
OptionTable table_of(ExplanationJob& job);
OptionTable table_of(ExtensionJob& job);
OptionTable table_of(SplitJob& job);
OptionTable table_of(ExportJob& job);

}  // namespace halfstep

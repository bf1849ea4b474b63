#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace halfstep {

inline constexpr int kMostFactors = 2048;

// docs/objectives.md defines each of these.
enum class Feedback : std::uint8_t { kExplicit, kImplicit };
enum class Confidence : std::uint8_t { kLog, kLinear, kBinary, kRaw };
enum class Ridge : std::uint8_t { kWeighted, kCount, kTotal, kPlain };
enum class Solver : std::uint8_t { kCg, kExact };
enum class Precision : std::uint8_t { kMixed, kFp32 };
enum class Duplicates : std::uint8_t { kSum, kMean, kMax, kError };
enum class Device : std::uint8_t { kAuto, kCuda, kCpu };

/// How an enumeration's values are spelled in flags, job files and model.json, in their order.
template <class Enum>
constexpr auto kNames = nullptr;
template <>
inline constexpr std::array kNames<Feedback> = {"explicit", "implicit"};
template <>
inline constexpr std::array kNames<Confidence> = {"log", "linear", "binary", "raw"};
template <>
inline constexpr std::array kNames<Ridge> = {"weighted", "count", "total", "plain"};
template <>
inline constexpr std::array kNames<Solver> = {"cg", "exact"};
template <>
inline constexpr std::array kNames<Precision> = {"mixed", "fp32"};
template <>
inline constexpr std::array kNames<Duplicates> = {"sum", "mean", "max", "error"};
template <>
inline constexpr std::array kNames<Device> = {"auto", "cuda", "cpu"};

template <class Enum>
constexpr const char* name_of(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> named(std::string_view name) {
  for (std::size_t i = 0; i < kNames<Enum>.size(); ++i) {
    if (name == kNames<Enum>[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// CG takes at most `steps` steps, and stops once |b - Ax| <= tolerance |b|.
struct CgOptions {
  int steps = 6;
  double tolerance = 1e-4;
};

/// The flags of `halfstep train`. What is left empty is worked out from the data; a Model holds the outcome.
struct TrainOptions {
  std::optional<Feedback> feedback;
  int factors = 64;
  int iterations = 10;
  std::optional<double> regularization;
  Ridge ridge = Ridge::kWeighted;
  Confidence confidence = Confidence::kLog;
  std::optional<double> alpha;
  bool bias = true;
  std::optional<Duplicates> duplicates;
  std::uint64_t seed = 0;
  Solver solver = Solver::kCg;
  CgOptions cg;
  Precision precision = Precision::kMixed;
  /// In a Model, empty stands for 1.
  std::optional<double> rating_scale;
  bool nonnegative = false;
  int sweeps = 3;
  double user_power = 0;
  double item_power = 0;
  double popularity_power = 0;
  double feature_regularization = 10;

  [[nodiscard]] bool weighs_by_degree() const {
    return user_power != 0 || item_power != 0 || popularity_power != 0;
  }
};

// docs/stages.md defines each of these.
enum class NmfSolver : std::uint8_t { kMu, kHals };
enum class NmfStart : std::uint8_t { kRandom, kNndsvd };
enum class Absent : std::uint8_t { kZero, kMissing };
enum class MemoryKind : std::uint8_t { kFofe, kScalar, kVector };
enum class Activation : std::uint8_t { kRelu, kSigmoid };
enum class SequenceLoss : std::uint8_t { kSoftmax, kNce };

template <>
inline constexpr std::array kNames<NmfSolver> = {"mu", "hals"};
template <>
inline constexpr std::array kNames<NmfStart> = {"random", "nndsvd"};
template <>
inline constexpr std::array kNames<Absent> = {"zero", "missing"};
template <>
inline constexpr std::array kNames<MemoryKind> = {"fofe", "scalar", "vector"};
template <>
inline constexpr std::array kNames<Activation> = {"relu", "sigmoid"};
template <>
inline constexpr std::array kNames<SequenceLoss> = {"softmax", "nce"};

/// The flags of `halfstep nmf`.
struct NmfOptions {
  int factors = 64;
  double beta = 2;
  NmfSolver solver = NmfSolver::kMu;
  NmfStart start = NmfStart::kRandom;
  Absent absent = Absent::kZero;
  /// No updated factor is smaller.
  double floor = 0;
  int iterations = 200;
  /// It also stops on a relative change of the objective, or of both W and H, below these, or after so many
  /// seconds. 0 turns each off.
  double tolerance = 1e-5;
  double factor_tolerance = 0;
  double seconds = 0;
  std::uint64_t seed = 0;
  /// For dense floats on a GPU.
  Precision precision = Precision::kMixed;
  /// Penalties on W, times the columns of X, and on H, times its rows.
  double l1 = 0;
  double l2 = 0;
};

/// The flags of `halfstep sequence`.
struct SequenceOptions {
  MemoryKind memory = MemoryKind::kVector;
  int window = 20;
  double forgetting = 0.8;
  int hidden = 128;
  Activation activation = Activation::kRelu;
  SequenceLoss loss = SequenceLoss::kSoftmax;
  int noise_samples = 1024;
  int epochs = 10;
  int batch = 512;
  double learning_rate = 3e-3;
  std::uint64_t seed = 0;
  /// Takes the order of the entries for that of time.
  bool file_order = false;
};

/// Throws InputError, naming the flag, for a value that no data could make right.
void validate(const CgOptions& options);
void validate(const TrainOptions& options);
void validate(const NmfOptions& options);
void validate(const SequenceOptions& options);

}  // namespace halfstep

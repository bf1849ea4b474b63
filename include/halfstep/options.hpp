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
};

/// Throws InputError, naming the flag, for a value that no data could make right.
void validate(const CgOptions& options);
void validate(const TrainOptions& options);

}  // namespace halfstep

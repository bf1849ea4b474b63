#pragma once

// The parsers that fuzz.sh can choose. Each either takes its bytes or throws InputError, and aborts if what
// it took is unsound.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace halfstep::fuzz {

struct Input {
  /// The first byte, which chooses options or a file.
  std::uint8_t choice;
  /// The rest.
  std::string_view text;

  [[nodiscard]] bool bit(unsigned place) const { return (choice >> place & 1U) != 0; }
};

inline void require(bool sound) {
  if (!sound) std::abort();
}

/// Arrow parses Parquet and its own formats, and is not ours to fuzz.
inline bool is_for_arrow(std::string_view text) {
  return text.starts_with("PAR1") || text.starts_with("ARROW1") || text.starts_with("\xff\xff\xff\xff");
}

/// A file in memory that holds the text until the next call.
std::filesystem::path as_file(std::string_view text);

// fuzz_catalogue.cpp
void read_features(const Input& input);

// fuzz_model.cpp
/// Saves a model of each kind, and writes each of their files to the corpus as an input.
void prepare_models(const std::filesystem::path& corpus);
/// Loads one of those models, with the text in place of one of its files.
void read_model(const Input& input);

// fuzz_options.cpp
void read_job_file(const Input& input);
/// Gives the text to one option of each kind.
void read_option_value(const Input& input);

}  // namespace halfstep::fuzz

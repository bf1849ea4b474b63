#pragma once

// TOML as a flat list of settings. toml.cpp is the only user of toml++.

#include <string>
#include <vector>

namespace halfstep::cli {

struct Scalar {
  /// A string's content. Anything else as it is written, since `user = 1.50` names the id 1.50.
  std::string text;
  /// The same, but a number as a flag takes it: 1_000 and 0x3e8 are 1000.
  std::string plain;
};

struct Setting {
  /// With the names of the tables around it.
  std::vector<std::string> key;
  /// One, or an array's.
  std::vector<Scalar> values;
  /// The value is a table, or an array that holds more than scalars.
  bool nested = false;
  std::size_t line = 0;
};

/// In the order of the text. Throws InputError, with `name` and the line, for what is not TOML,
/// nests too deep or has too long a key.
std::vector<Setting> parse_toml(std::string_view text, const std::string& name);

}  // namespace halfstep::cli

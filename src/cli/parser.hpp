#pragma once

#include "cli/job_file.hpp"

namespace halfstep::cli {

/// What the arguments came to: a command whose options are set, or text to print instead, such as help.
struct Parsed {
  const Command* command = nullptr;
  std::string text;
  JobFile job_file;
};

/// Throws InputError for bad usage.
Parsed parse(const Commands& commands, std::span<const char* const> arguments);

}  // namespace halfstep::cli

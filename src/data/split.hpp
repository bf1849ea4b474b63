#pragma once

#include <string_view>

#include "comm/communicator.hpp"
#include "halfstep/split.hpp"

namespace halfstep {

/// Throws InputError, naming the flag, for what no data could make right.
void validate(const SplitOptions& options);

/// How many test rows have a pair that is in the training rows too. The parts must have the same ids.
Offset count_seen_rows(const Split& parts);

/// Holds out what lies less than `span` before the latest time of any rank. Each part has only its own ids.
/// Throws InputError, naming `flag`. Every rank calls it.
Split split_off_last(Communicator& ranks, const Interactions& data, std::string_view span, const char* flag);
std::vector<std::string> warnings_of_seen_rows(Offset seen_rows, Offset test_rows);

}  // namespace halfstep

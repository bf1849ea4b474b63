#pragma once

// Ranks that were given different work would mix it, or wait for each other. So they compare it first.

#include <span>
#include <string>

#include "comm/communicator.hpp"

namespace halfstep {

/// Something that must be the same on every rank. No part holds a zero byte.
struct Term {
  /// What ranks match their terms by.
  std::string key;
  /// What a message calls it, which may differ between ranks as a path does.
  std::string label;
  std::string value;
};

/// Every rank calls it. Unless all have the terms of rank 0, all throw InputError with the first difference.
void agree_on_terms(Communicator& ranks, std::span<const Term> terms);

}  // namespace halfstep

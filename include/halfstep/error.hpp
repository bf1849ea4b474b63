#pragma once

#include <stdexcept>

namespace halfstep {

/// The work could not be done: a failed write, a lost GPU, too little memory.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's options or data are at fault. The message names the option, or the file and line.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A user or an item that the model lacks.
class UnknownId : public InputError {
 public:
  using InputError::InputError;
};

/// Training was asked to stop, and did so with a checkpoint saved. Every rank throws it.
class Stopped : public Error {
 public:
  using Error::Error;
};

}  // namespace halfstep

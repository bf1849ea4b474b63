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

/// A model's files were read, and are not what was saved. One that could not be read is a plain InputError.
class Damaged : public InputError {
 public:
  using InputError::InputError;
};

/// A new model did not beat what it had to, and nothing was replaced. Every rank throws it.
class Rejected : public Error {
 public:
  using Error::Error;
};

/// A job was asked to stop, and did so with any iterations saved in a checkpoint. Every rank throws it.
class Stopped : public Error {
 public:
  using Error::Error;
};

}  // namespace halfstep

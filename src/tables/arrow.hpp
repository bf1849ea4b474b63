#pragma once

#include <arrow/result.h>
#include <arrow/util/compression.h>

#include <filesystem>
#include <memory>

#include "base/fail.hpp"

namespace halfstep {

/// Turns the failure of an Arrow call on a file into an exception that names it.
template <class Exception>
struct ArrowCheck {
  const char* doing;
  std::filesystem::path path;

  void operator()(const arrow::Status& status) const {
    if (status.ok()) return;
    // The detail has the system's reason.
    throw Exception(fmt::format("cannot {} {}: {}{}", doing, path.string(), status.message(),
                                status.detail() ? ": " + status.detail()->ToString() : ""));
  }
  template <class T>
  T operator()(arrow::Result<T> result) const {
    (*this)(result.status());
    return std::move(result).ValueUnsafe();
  }
};

inline ArrowCheck<InputError> reading(const std::filesystem::path& path) { return {"read", path}; }
inline ArrowCheck<Error> writing(const std::filesystem::path& path) { return {"write", path}; }

inline arrow::Compression::type compression_of(const std::filesystem::path& path) {
  if (path.extension() == ".gz") return arrow::Compression::GZIP;
  if (path.extension() == ".zst" || path.extension() == ".zstd") return arrow::Compression::ZSTD;
  return path.extension() == ".bz2" ? arrow::Compression::BZ2 : arrow::Compression::UNCOMPRESSED;
}

}  // namespace halfstep

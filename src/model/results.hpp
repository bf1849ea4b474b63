#pragma once

// The folders that `nmf` and `polar` write.

#include <map>

#include "halfstep/matrix.hpp"
#include "halfstep/model.hpp"
#include "io/npy.hpp"

namespace halfstep {

/// A file's text, and the numbers that follow it. They must outlive it.
struct ResultFile {
  std::string text;
  std::span<const std::byte> numbers;
};
using ResultFiles = std::map<std::string, ResultFile>;

template <class T>
ResultFile npy_file(const HostMatrix<T>& matrix) {
  return {npy_header(kNpyType<T>, {matrix.rows, matrix.columns}), std::as_bytes(std::span(matrix.values))};
}

/// As safely as save_model(). With a model, the files join its folder, or replace its own of the same name.
void save_results(const ResultFiles& files, const Model* model, const std::filesystem::path& folder,
                  IfExists if_exists);
void check_results_destination(const std::filesystem::path& folder, IfExists if_exists);

}  // namespace halfstep

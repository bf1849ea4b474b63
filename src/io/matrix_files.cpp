#include <limits>

#include "base/fail.hpp"
#include "io/file.hpp"
#include "io/input_files.hpp"
#include "io/matrix_formats.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

Array<char> read_unchanged(const fs::path& path, std::uint64_t limit) {
  const InputFile input(path);
  File file = File::open(path);
  Array<char> bytes(std::min(file.size(), limit));
  try {
    file.read(std::as_writable_bytes(std::span(bytes)));
  } catch (const InputError&) {
    input.check_unchanged();
    throw;
  }
  input.check_unchanged();
  return bytes;
}

/// Calls npy(bytes) or market(text) with up to `limit` bytes of the file, or returns nothing.
template <class Result>
std::optional<Result> parse(const fs::path& path, std::uint64_t limit, Result (*npy)(std::string_view),
                            Result (*market)(std::string_view)) {
  const Array<char> bytes = read_unchanged(path, limit);
  std::string_view view(bytes.data(), bytes.size());
  if (view.starts_with("\xef\xbb\xbf")) view.remove_prefix(3);
  try {
    if (view.starts_with("\x93NUMPY")) return npy(view);
    if (view.starts_with("%%MatrixMarket")) return market(view);
  } catch (const InputError& error) {
    refuse("{}: {}", path.string(), error.what());
  }
  return std::nullopt;
}

}  // namespace

void check_matrix_size(Offset rows, Offset columns) {
  constexpr Offset kMost = std::numeric_limits<Index>::max();
  if (rows < 1 || columns < 1 || rows > kMost || columns > kMost || rows * columns > Offset{1} << 56)
    refuse("its header claims {} x {} cells, and each side must be from 1 to {}", rows, columns, kMost);
}

std::optional<MatrixFile> inspect_matrix(const fs::path& path) {
  return fs::is_regular_file(path) ? parse(path, 1 << 20, inspect_npy, inspect_market) : std::nullopt;
}

template <class T>
HostMatrix<T> read_matrix(const fs::path& path) {
  std::optional<HostMatrix<T>> matrix =
      parse(path, std::numeric_limits<std::uint64_t>::max(), parse_npy<T>, parse_market<T>);
  if (!matrix) refuse("{} is neither a .npy file nor Matrix Market", path.string());
  return std::move(*matrix);
}

template HostMatrix<float> read_matrix(const fs::path&);
template HostMatrix<double> read_matrix(const fs::path&);

}  // namespace halfstep

#include "job/matrix_room.hpp"

#include "base/fail.hpp"
#include "context/memory_room.hpp"

namespace halfstep {

void check_matrix_room(Context& context, const std::string& path, const MatrixFile& file,
                       std::size_t cell_bytes, const std::function<void()>& check_work) try {
  const auto bytes = static_cast<double>(std::filesystem::file_size(path));
  const double cells = static_cast<double>(file.rows) * static_cast<double>(file.columns);
  // A symmetric matrix lists half of its cells.
  if (!file.sparse && cells > 2 * bytes) return;
  check_work();
  check_room(context, "reading it", {{.host = bytes + cells * static_cast<double>(cell_bytes)}});
} catch (const InputError& error) {
  refuse("{}: {}", path, error.what());
}

}  // namespace halfstep

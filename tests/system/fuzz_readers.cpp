// libFuzzer's entry point for the parsers: any bytes are either read or refused with InputError. See fuzz.sh.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "halfstep/error.hpp"
#include "halfstep/matrix_files.hpp"
#include "halfstep/tables.hpp"

namespace {

/// The first byte chooses the options, and the rest is the file.
void read_bytes(std::span<const std::uint8_t> bytes) {
  static const int kFile = memfd_create("input", 0);
  const std::vector<std::filesystem::path> paths{"/proc/self/fd/" + std::to_string(kFile)};
  if (ftruncate(kFile, 0) != 0 || pwrite(kFile, bytes.data() + 1, bytes.size() - 1, 0) < 0) std::abort();
  const auto bit = [&](unsigned place) { return (bytes[0] >> place & 1U) != 0; };
  if (bit(5)) {
    const auto file = halfstep::inspect_matrix(paths[0]);
    if (file && (!file->sparse || file->rows * file->columns < 1 << 20))
      halfstep::read_matrix<float>(paths[0]);
    return;
  }
  halfstep::ReadOptions options{.skip_bad_rows = bit(0), .times = bit(1)};
  if (bit(2)) options.header = bit(3);
  if (bit(4)) options.separator = bit(3) ? "::" : "space";
  const halfstep::Interactions data = halfstep::read_interactions(paths, options);
  for (const auto& [user, item, value] : data.entries) {
    const bool sound = user < data.users.size() && item < data.items.size() &&
                       halfstep::id_fault(data.users[user]) == nullptr &&
                       halfstep::id_fault(data.items[item]) == nullptr &&
                       halfstep::value_fault(value) == nullptr;
    if (!sound) std::abort();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  if (size > 0) read_bytes({bytes, size});
  return 0;
} catch (const halfstep::InputError&) {
  return 0;
}

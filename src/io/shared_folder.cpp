#include "io/shared_folder.hpp"

#include <fmt/format.h>

#include <random>

#include "comm/collectives.hpp"
#include "io/file.hpp"

namespace halfstep {

// The same path on another host may be another folder, or read-only. So each rank marks its byte of a file
// whose name no other folder has, and rank 0 must find all the marks.
bool every_rank_can_write(Communicator& ranks, const std::filesystem::path& folder) {
  std::random_device random;
  const std::filesystem::path probe =
      folder / broadcast_text(ranks, fmt::format(".probe-{}-{}", random(), random()), 0);
  const std::string marks(ranks.size(), '+');
  on_first_rank(ranks, [&] { File::create(probe).resize(marks.size()); });
  bool works = true;
  try {
    const File file = File::update(probe);
    file.write_at(ranks.rank(), std::as_bytes(std::span(marks).first(1)));
    file.sync();
  } catch (const Error&) {
    works = false;
  }
  works = !any_rank(ranks, !works);
  on_first_rank(ranks, [&] {
    works = works && File::open(probe).read_text() == marks;
    std::filesystem::remove(probe);
  });
  return !any_rank(ranks, !works);
}

}  // namespace halfstep

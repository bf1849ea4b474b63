#include "model/folder_writer.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "comm/runs.hpp"
#include "io/shared_folder.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

constexpr Offset kRelayedBytes = Offset{16} << 20;

std::span<const std::byte> piece_of(std::span<const std::byte> bytes, Offset at, Offset most) {
  return bytes.subspan(at, std::min(most, std::ssize(bytes) - at));
}

/// Reads the file: a link to a damaged one would pass the damage on.
bool is_intact(const fs::path& path, const Checksum& checksum) {
  try {
    const File file = File::open(path);
    return file.size() == checksum.bytes &&
           checksum_of(file, 0, static_cast<Offset>(checksum.bytes)) == checksum;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

FolderWriter::FolderWriter(Communicator& ranks, const fs::path& folder, IfExists if_exists, Holds holds)
    : ranks_(ranks), if_exists_(if_exists), holds_(holds) {
  on_first_rank(ranks_, [&] { path_ = staged_.emplace(folder).path(); });
  path_ = broadcast_text(ranks_, path_.string(), 0);
  shared_ = ranks_.size() == 1 || every_rank_can_write(ranks_, path_);
}

bool FolderWriter::link(const fs::path& earlier, const std::string& name, const FileSums& sums) {
  std::error_code error;
  bool linked = false;
  if (ranks_.rank() == 0 && is_intact(earlier / name, sums.whole)) {
    fs::create_hard_link(earlier / name, path_ / name, error);
    linked = !error;
  }
  if (!any_rank(ranks_, linked)) return false;
  checksums_[name] = sums;
  return true;
}

FolderWriter::Starts FolderWriter::create(std::span<const SpreadFile> files) {
  Starts starts;
  for (const SpreadFile& file : files) {
    const Offset head = ranks_.rank() == 0 ? std::ssize(file.head) : 0;
    starts.push_back(cuts_of_runs(ranks_, head + std::ssize(file.part)));
    starts.back()[0] = head;
  }
  // A file has its whole size before another host opens it: NFS would fill the start of a page that lies
  // beyond the end with zeros, over the neighbouring rank's bytes.
  on_first_rank(ranks_, [&] {
    for (std::size_t i = 0; i < files.size(); ++i) {
      File file = File::create(path_ / files[i].name);
      file.write(files[i].head);
      file.resize(starts[i].back());
    }
  });
  return starts;
}

void FolderWriter::add_checksums(std::span<const SpreadFile> files, PieceSums sums) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    FileSums& file = checksums_[files[i].name];
    file.add(std::as_bytes(std::span(files[i].head)));
    for (const Checksum& piece : concatenate_on_first(ranks_, std::move(sums[i]))) file.add(piece);
  }
}

void FolderWriter::write(std::span<const SpreadFile> files, const OnProgress& on_progress) {
  const Starts starts = create(files);
  Offset own = 0;
  Offset total = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    own += std::ssize(files[i].part);
    total += starts[i].back();
  }
  std::optional<Meter> meter;
  PieceSums sums;
  collectively(ranks_, [&] {
    sums = write_own_parts(files, starts, meter.emplace(on_progress, shared_ ? own : total, total));
  });
  for (std::size_t i = 0; i < files.size() && !shared_; ++i) relay(files[i], starts[i], *meter);
  add_checksums(files, std::move(sums));
  collectively(ranks_, [&] { meter->finish(); });
}

void FolderWriter::write_behind(std::vector<SpreadFile> files) {
  if (!shared_) return;
  std::packaged_task<PieceSums(std::stop_token)> task(
      [this, starts = create(files),
       threads = ceil_div(omp_get_max_threads(), 4)](const std::stop_token& stop) {
        const ThreadScope scope(threads);
        const Interruption interruption([&] {
          if (stop.stop_requested()) throw Error("the files are not wanted any more");
        });
        return write_own_parts(behind_.files, starts, behind_.meter);
      });
  behind_.files = std::move(files);
  behind_.sums = task.get_future();
  behind_.thread = std::jthread(std::move(task));
}

void FolderWriter::take_over(FolderWriter& other, const OnProgress& on_progress) {
  Behind& behind = other.behind_;
  if (!behind.sums.valid()) return;
  Offset own = 0;
  for (const SpreadFile& file : behind.files) own += std::ssize(file.part);
  const Offset total = sum_values(ranks_, own);
  collectively(ranks_, [&] {
    std::optional<Meter> meter;
    while (behind.sums.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      Interruption::poll();
      if (!meter) meter.emplace(on_progress, own, total);
      meter->advance(behind.meter.done() - meter->done());
    }
  });
  PieceSums sums;
  try {
    collectively(ranks_, [&] { sums = behind.sums.get(); });
    on_first_rank(ranks_, [&] {
      for (const SpreadFile& file : behind.files) fs::rename(other.path_ / file.name, path_ / file.name);
    });
  } catch (const Agreed<Error>&) {
    return;
  }
  add_checksums(behind.files, std::move(sums));
}

FolderWriter::PieceSums FolderWriter::write_own_parts(std::span<const SpreadFile> files, const Starts& starts,
                                                      Meter& meter) const {
  // This rank's bytes of one block. They are still in the core's cache when they are written.
  struct Piece {
    std::size_t file;
    Offset at;
    Offset bytes;
    Checksum checksum;
  };
  const bool writes = shared_ || ranks_.rank() == 0;
  std::vector<File> opened;
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (writes) opened.push_back(File::update(path_ / files[i].name));
    for (Offset at = 0; at < std::ssize(files[i].part); at += pieces.back().bytes)
      pieces.push_back({i, at, kBlockBytes - (starts[i][ranks_.rank()] + at) % kBlockBytes, {}});
  }
  // Most file systems let one thread at a time into a file, so all the files advance together.
  std::ranges::sort(pieces, {}, [&](const Piece& piece) {
    return static_cast<double>(piece.at) / static_cast<double>(files[piece.file].part.size());
  });
  parallel_for(pieces.size(), 1, [&](std::size_t i) {
    auto& [file, at, most, checksum] = pieces[i];
    const std::span<const std::byte> bytes = piece_of(files[file].part, at, most);
    checksum.add(bytes);
    if (writes) opened[file].write_at(starts[file][ranks_.rank()] + at, bytes);
    meter.advance(std::ssize(bytes));
  });
  for (const File& file : opened) file.sync();

  PieceSums sums(files.size());
  for (const Piece& piece : pieces) sums[piece.file].push_back(piece.checksum);
  return sums;
}

void FolderWriter::relay(const SpreadFile& file, std::span<const Offset> starts, Meter& meter) const {
  std::optional<File> opened;
  on_first_rank(ranks_, [&] { opened.emplace(File::update(path_ / file.name)); });
  for (int rank = 1; rank < ranks_.size(); ++rank) {
    for (Offset at = 0; at < starts[rank + 1] - starts[rank]; at += kRelayedBytes) {
      const auto mine = rank == ranks_.rank() ? piece_of(file.part, at, kRelayedBytes) : file.part.first(0);
      const Array<std::byte> piece = concatenate_on_first(ranks_, Array<std::byte>(mine.begin(), mine.end()));
      on_first_rank(ranks_, [&] {
        opened->write_at(starts[rank] + at, piece);
        meter.advance(std::ssize(piece));
      });
    }
  }
  on_first_rank(ranks_, [&] { opened->sync(); });
}

void FolderWriter::commit(const fs::path& previous) {
  on_first_rank(ranks_, [&] {
    const fs::path& place = staged_->place();
    staged_->commit([&] {
      if (check_place(place, if_exists_, holds_) && !previous.empty()) copy_model(place, previous);
    });
  });
}

}  // namespace halfstep

#include "io/mapped_file.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"

namespace halfstep {

MappedFile::MappedFile(const File& file, std::vector<Checksum> blocks)
    : path_(file.path()), size_(file.size()), blocks_(std::move(blocks)), sound_(blocks_.size()) {
  std::uint64_t expected = 0;
  for (const Checksum& block : blocks_) expected += block.bytes;
  if (size_ != expected)
    throw Damaged(
        fmt::format("{} is damaged: it has {} bytes and should have {}", path_.string(), size_, expected));
  start_ = file.map(size_);
}

void MappedFile::check(Offset begin, Offset end) const {
  if (begin < 0 || begin > end || end > std::ssize(bytes()))
    throw Damaged(fmt::format("{} is damaged: its size does not fit the model", path_.string()));
  if (begin == end) return;
  const auto block_bytes = static_cast<Offset>(blocks_[0].bytes);
  Offset first = begin / block_bytes;
  const Offset last = (end - 1) / block_bytes;
  while (first <= last && sound_[first]) ++first;
  if (first > last) return;
  parallel_for(last + 1 - first, 1, [&](Offset i) {
    const Offset block = first + i;
    if (sound_[block]) return;
    Checksum found;
    found.add(bytes().subspan(block * block_bytes, blocks_[block].bytes));
    if (found != blocks_[block])
      throw Damaged(fmt::format("{} is damaged: its checksum does not match", path_.string()));
    sound_[block] = true;
  });
}

}  // namespace halfstep

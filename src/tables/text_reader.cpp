#include <optional>

#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "tables/arrow.hpp"
#include "tables/block_stream.hpp"
#include "tables/readers.hpp"

namespace halfstep {
namespace {

Dialect describe(std::string_view head, bool whole, Sink& sink) try {
  Dialect dialect = find_dialect(head, whole, sink.input().keys, sink.options());
  sink.description = dialect.description;
  if (dialect.width > 0) sink.describe(dialect.description, dialect.columns);
  if (dialect.matrix) sink.promised_records = dialect.matrix->entries;
  return dialect;
} catch (const InputError& error) {
  refuse("{}: {}", sink.path().string(), error.what());
}

/// What travels ahead of each dealt block.
struct Label {
  Offset size;
  Offset offset;
  Offset line;
};

/// Up to `count` labelled blocks for each rank.
Array<char> pack_blocks(BlockStream& stream, int count, std::vector<Offset>& offsets) {
  Array<char> packed;
  std::string storage;
  for (std::size_t rank = 1; rank < offsets.size(); ++rank) {
    for (int i = 0; i < count; ++i) {
      const std::optional<TextBlock> block = stream.next(storage);
      if (!block) break;
      const Label label{std::ssize(block->text), block->offset, block->line};
      const std::size_t at = packed.size();
      packed.resize(at + sizeof(label) + block->text.size());
      std::memcpy(&packed[at], &label, sizeof(label));
      std::ranges::copy(block->text, &packed[at + sizeof(label)]);
    }
    offsets[rank] = std::ssize(packed);
  }
  return packed;
}

std::vector<TextBlock> unpack_blocks(const Array<char>& packed) {
  std::vector<TextBlock> blocks;
  for (std::size_t at = 0; at < packed.size(); at += sizeof(Label) + blocks.back().text.size()) {
    Label label{};
    std::memcpy(&label, &packed[at], sizeof(label));
    blocks.push_back(
        {{&packed[at + sizeof(label)], static_cast<std::size_t>(label.size)}, label.offset, label.line});
  }
  return blocks;
}

}  // namespace

bool read_text(Sink& sink, const Share& share) {
  const bool seekable =
      compression_of(sink.path()) == arrow::Compression::UNCOMPRESSED && sink.input().regular;
  if (share.parts > 1 && !seekable) return false;
  BlockStream stream(sink.input(), sink.watch());
  const Dialect dialect = describe(stream.head(), stream.head_is_whole(), sink);
  if (share.parts > 1 && dialect.sequential) return false;
  if (dialect.width == 0) return true;
  stream.start(dialect, share);

  // Threads take turns to read a block, and parse it while the others read.
  std::mutex turn;
  bool failed = false;
  parallel_for(omp_get_max_threads(), 1, [&](int /*thread*/) {
    for (std::string storage; !sink.stopped();) {
      std::unique_lock lock(turn);
      if (std::exchange(failed, true)) return;
      const std::optional<TextBlock> block = stream.next(storage);
      const Offset bytes = stream.take_bytes_read();
      failed = false;
      lock.unlock();
      if (!block) return;
      parse_block(*block, dialect, sink);
      sink.watch().advance(bytes);
    }
  });
  if (sink.rejected() > 0) sink.renumber(stream.lines_before());
  return true;
}

void deal_text(Communicator& ranks, Sink& sink) {
  std::optional<BlockStream> stream;
  sink.watch().run([&] {
    if (ranks.rank() == 0) stream.emplace(sink.input(), sink.watch());
  });
  const std::string head = broadcast_text(ranks, stream ? stream->head() : "", 0);
  const bool whole = any_rank(ranks, stream && stream->head_is_whole());
  Dialect dialect;
  collectively(ranks, [&] { dialect = describe(head, whole, sink); });
  if (dialect.width == 0) return;
  if (stream) stream->start(dialect, {});

  const int blocks_a_rank = std::clamp(128 / ranks.size(), 1, omp_get_max_threads());
  for (bool more = true; more;) {
    std::vector<Offset> offsets(ranks.size() + 1);
    Array<char> packed;
    sink.watch().run([&] {
      if (!stream) return;
      packed = pack_blocks(*stream, blocks_a_rank, offsets);
      sink.watch().advance(stream->take_bytes_read() / ranks.size());
    });
    const bool ended = ranks.rank() == 0 && packed.empty();
    packed = exchange(ranks, std::move(packed), offsets);
    const std::vector<TextBlock> blocks = unpack_blocks(packed);
    collectively(ranks, [&] {
      parallel_for(blocks.size(), 1, [&](std::size_t i) { parse_block(blocks[i], dialect, sink); });
    });
    more = !any_rank(ranks, ended || sink.stopped());
  }
}

}  // namespace halfstep

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/slabs.hpp"
#include "base/starts.hpp"
#include "data/id_codes.hpp"

namespace halfstep {

/// Asks for the code of the id at `place` in a column.
template <class Id>
struct IdQuery {
  Id id;
  /// Any hash will do, if it is always the same for the same id: ids themselves are compared.
  std::uint32_t hash;
  std::uint32_t place;
};

/// Gives each distinct id a code, while many threads ask. `Id` is std::uint64_t or std::string_view.
///
/// The top bits of a hash choose one of many partitions, each a flat table under its own lock, and the low
/// bits a cell there. Large tables miss the cache at every look-up, so queries come in batches: a thread
/// takes each lock once for all of that partition's queries, and fetches memory for later ones while it
/// answers the first.
template <class Id>
class IdTable {
 public:
  /// A text is kept as its length in two bytes, and then its bytes.
  using Key = std::conditional_t<std::is_integral_v<Id>, Id, const char*>;

  struct Cell {
    Key key;
    std::uint32_t hash;
    /// 0 in a free cell.
    IdCode code;

    [[nodiscard]] Id id() const;
  };

  explicit IdTable(CodeIssuer& issuer) : issuer_(issuer) {}

  /// Sets codes[query.place] for each query. A text has at most kLongestId bytes.
  void look_up(std::span<const IdQuery<Id>> queries, std::span<IdCode> codes);

  /// Ends the look-ups and frees the cells. Returns convert(cell) of each id, in any order.
  /// The texts stay where they are for as long as the table lives.
  template <class Convert>
  auto drain(const Convert& convert) {
    const std::vector<Offset> starts =
        starts_of(kPartitions, [&](Offset partition) { return partitions_[partition].size; });
    Array<std::invoke_result_t<Convert, Cell>> all(starts.back());
    // A table with few ids is not worth waking the threads for.
    parallel_for(kPartitions, starts.back() < kEntryBlock ? kPartitions : 1, [&](int partition) {
      Offset place = starts[partition];
      for (const Cell& cell : std::exchange(partitions_[partition].cells, {})) {
        if (cell.code != 0) all[place++] = convert(cell);
      }
      partitions_[partition].cell_memory.reset();
    });
    return all;
  }

 private:
  static constexpr int kPartitionBits = 6;
  static constexpr int kPartitions = 1 << kPartitionBits;

  /// Aligned so that no two locks share a pair of cache lines, which processors fetch together.
  struct alignas(128) Partition {
    std::mutex lock;
    /// Probed linearly. Their number is a power of two, and at most two thirds are in use.
    std::span<Cell> cells;
    std::shared_ptr<Cell[]> cell_memory;
    std::size_t size = 0;
    /// A multiple of the lot when a new one is due.
    IdCode next_code = 0;
    /// The memory of its texts, and what is left of the last part.
    std::vector<std::shared_ptr<char[]>> texts;
    std::span<char> room;

    /// From `at` on, the first cell that is free or has this hash.
    [[nodiscard]] std::size_t probe(std::size_t at, std::uint32_t hash) const;
    void grow(Slabs& slabs);
  };

  void answer(Partition& partition, std::span<const IdQuery<Id>> queries, std::span<IdCode> codes);
  IdCode code_of(Partition& partition, const IdQuery<Id>& query);
  Key keep(Partition& partition, Id id);

  CodeIssuer& issuer_;
  /// Apart, since texts stay to the end and would keep outgrown cells from being freed.
  Slabs cell_slabs_;
  Slabs text_slabs_;
  std::array<Partition, kPartitions> partitions_;
};

}  // namespace halfstep

#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/dense_ids.hpp"
#include "data/id_table.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

/// The row of every code that a dictionary gave.
struct IdRows {
  DenseIds dense;
  /// By row among the dense ids. Empty if they are all the ids.
  std::vector<Index> of_dense;
  /// By code, from kFirstIssuedCode.
  Array<Index> of_issued;

  Index operator()(IdCode code) const {
    if (code >= kFirstIssuedCode) return of_issued[code - kFirstIssuedCode];
    return of_dense.empty() ? dense.row_of(code) : of_dense[dense.row_of(code)];
  }

  /// Sets that field of each entry to the row of its code.
  void write(std::span<const IdCode> codes, Entry* entries, Index Entry::* field) const;
};

struct NumberedIds {
  Ids ids;
  IdRows rows;
};

/// Gives ids provisional codes while many threads read, and their rows once all are known.
///
/// An id is of one of four kinds, whether it comes as an integer or as text: a small integer, which is its
/// own code; a larger one; a negative one; or any other text. The last three have a table each. Each kind is
/// put in order alone, and where there are several they are merged.
class IdDictionary {
 public:
  /// Only the bits of `hash_mask` are used of each hash. With few, ids collide, which must change nothing.
  explicit IdDictionary(std::uint32_t hash_mask = ~0U) : hash_mask_(hash_mask) {}

  /// Writes a code for each id. No text may have an id_fault(). Several threads may call it at once.
  void encode(const IdSpan& ids, std::span<IdCode> codes);

  /// `columns` are all the codes that were written, and may be given other codes for the same ids.
  NumberedIds finish(std::span<const std::span<IdCode>> columns) &&;

 private:
  class Encoder;

  std::uint32_t hash_mask_;
  /// Above every id that is its own code.
  std::atomic<IdCode> small_limit_ = 0;
  CodeIssuer issuer_;
  IdTable<std::uint64_t> positives_{issuer_};
  IdTable<std::uint64_t> negatives_{issuer_};
  IdTable<std::string_view> texts_{issuer_};
};

}  // namespace halfstep

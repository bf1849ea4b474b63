#include "data/id_dictionary.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/random.hpp"
#include "data/sorted_ids.hpp"

namespace halfstep {
namespace {

/// Ids are looked up this many at a time: enough to pay for the locks, and few enough to stay in a core's
/// cache.
constexpr std::size_t kBatchIds = 1 << 13;

/// The number that is written just so, if there is one. "007" is not: it would not be written back the same.
std::optional<std::uint64_t> plain_digits(std::string_view text) {
  constexpr std::string_view kLargest = "18446744073709551615";
  if (text.empty() || text.size() > kLargest.size() || (text.size() > 1 && text[0] == '0'))
    return std::nullopt;
  std::uint64_t number = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = number * 10 + (digit - '0');
  }
  // The loop is faster than from_chars, but the longest numbers may have wrapped round in it.
  if (text.size() == kLargest.size() && text > kLargest) return std::nullopt;
  return number;
}

/// Whether a bit for each integer below `limit` would take less memory than the codes themselves, or next to
/// none.
bool is_dense(IdCode limit, std::span<const std::span<IdCode>> columns) {
  constexpr std::size_t kIntegersPerCode = 16;
  std::size_t affordable = 1 << 20;
  for (const std::span<IdCode> codes : columns) affordable += kIntegersPerCode * codes.size();
  return limit <= affordable;
}

/// Merges the kinds of id. Usually there is one, whose rows stand.
NumberedIds merge(DenseIds dense, std::span<SortedIds> tables, std::size_t issued_codes) {
  Ids dense_ids = dense.spelled();
  std::vector<Ids*> kinds{&dense_ids};
  for (SortedIds& table : tables) kinds.push_back(&table.ids);
  std::erase_if(kinds, [](const Ids* ids) { return ids->size() == 0; });
  const bool mixed = kinds.size() > 1;
  Ids all;
  for (Ids* ids : kinds) all = mixed ? Ids::united(all, *ids) : std::move(*ids);

  const auto rows_of = [&](const Ids& ids) { return mixed ? ids.rows_in(all) : std::vector<Index>(); };
  IdRows rows{std::move(dense), rows_of(dense_ids), Array<Index>(issued_codes)};
  for (const SortedIds& table : tables) {
    const std::vector<Index> merged = rows_of(table.ids);
    parallel_for(static_cast<Index>(table.codes.size()), kEntryBlock, [&](Index row) {
      rows.of_issued[table.codes[row] - kFirstIssuedCode] = mixed ? merged[row] : row;
    });
  }
  return {std::move(all), std::move(rows)};
}

}  // namespace

void IdRows::write(std::span<const IdCode> codes, Entry* entries, Index Entry::* field) const {
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const IdCode later = codes[std::min(i + 2 * kFetchAhead, codes.size() - 1)];
    if (later < kFirstIssuedCode) {
      dense.prefetch(later);
    } else {
      __builtin_prefetch(&of_issued[later - kFirstIssuedCode]);
    }
    entries[i].*field = (*this)(codes[i]);
  }
}

/// One thread's work on one column: it sets ids aside by kind, and looks them up a batch at a time.
class IdDictionary::Encoder {
 public:
  /// Integers below `own_limit` are their own codes.
  Encoder(IdDictionary& dictionary, IdCode own_limit) : dictionary_(dictionary), own_limit_(own_limit) {}

  /// Returns a limit above the ids that were their own codes.
  template <class Id>
  IdCode encode(std::span<const Id> ids, std::span<IdCode> codes) {
    for (std::size_t first = 0; first < ids.size(); first += kBatchIds) {
      codes_ = codes.subspan(first, std::min(kBatchIds, ids.size() - first));
      for (std::uint32_t place = 0; place < codes_.size(); ++place) add(ids[first + place], place);
      ask(dictionary_.positives_, positives_);
      ask(dictionary_.negatives_, negatives_);
      ask(dictionary_.texts_, texts_);
    }
    return small_limit_;
  }

 private:
  void add(std::uint64_t id, std::uint32_t place) {
    if (id >= own_limit_) return set_aside(positives_, id, scramble(id), place);
    codes_[place] = static_cast<IdCode>(id);
    small_limit_ = std::max(small_limit_, id + 1);
  }

  void add(std::int64_t id, std::uint32_t place) {
    if (id >= 0) return add(static_cast<std::uint64_t>(id), place);
    add_negative(-static_cast<std::uint64_t>(id), place);
  }

  void add(std::string_view id, std::uint32_t place) {
    const bool negative = id[0] == '-';
    const std::optional<std::uint64_t> magnitude = plain_digits(negative ? id.substr(1) : id);
    if (magnitude && !negative) return add(*magnitude, place);
    if (magnitude > 0U) return add_negative(*magnitude, place);
    set_aside(texts_, id, std::hash<std::string_view>()(id), place);
  }

  /// A code from before, whose id is looked up now if it was its own code.
  void add(IdCode code, std::uint32_t place) {
    if (code < kFirstIssuedCode) add(std::uint64_t{code}, place);
  }

  void add_negative(std::uint64_t magnitude, std::uint32_t place) {
    set_aside(negatives_, magnitude, scramble(magnitude), place);
  }

  template <class Id>
  void set_aside(std::vector<IdQuery<Id>>& queries, Id id, std::uint64_t hash, std::uint32_t place) {
    if (queries.empty()) queries.reserve(codes_.size());
    queries.push_back({id, static_cast<std::uint32_t>(hash) & dictionary_.hash_mask_, place});
  }

  template <class Id>
  void ask(IdTable<Id>& table, std::vector<IdQuery<Id>>& queries) {
    table.look_up(queries, codes_);
    queries.clear();
  }

  IdDictionary& dictionary_;
  std::uint64_t own_limit_;
  std::uint64_t small_limit_ = 0;
  std::span<IdCode> codes_;
  std::vector<IdQuery<std::uint64_t>> positives_;
  std::vector<IdQuery<std::uint64_t>> negatives_;
  std::vector<IdQuery<std::string_view>> texts_;
};

void IdDictionary::encode(const IdSpan& ids, std::span<IdCode> codes) {
  const IdCode limit =
      std::visit([&](auto column) { return Encoder(*this, kFirstIssuedCode).encode(column, codes); }, ids);
  for (IdCode known = small_limit_; known < limit && !small_limit_.compare_exchange_weak(known, limit);) {
  }
}

NumberedIds IdDictionary::finish(std::span<const std::span<IdCode>> columns) && {
  DenseIds dense;
  if (!is_dense(small_limit_, columns)) {
    // They join the larger integers, so that memory follows the number of ids and not their size.
    parallel_for(columns.size(), 1,
                 [&](std::size_t i) { Encoder(*this, 0).encode<IdCode>(columns[i], columns[i]); });
  } else if (small_limit_ > 0) {
    dense = DenseIds(small_limit_, columns);
  }
  std::array tables{sort_integers(positives_, false), sort_integers(negatives_, true), sort_texts(texts_)};
  return merge(std::move(dense), tables, issuer_.issued());
}

}  // namespace halfstep

#include "data/id_dictionary.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {
namespace {

/// The id as a number, or -1. "007" is not a plain integer: it would not be written back the same.
Index plain_integer(std::string_view id) {
  if (id.size() > 8 || (id.size() > 1 && id[0] == '0')) return -1;
  Index number = 0;
  for (const char digit : id) {
    if (digit < '0' || digit > '9') return -1;
    number = number * 10 + (digit - '0');
  }
  return number;
}

}  // namespace

void IdDictionary::check(std::span<const std::string_view> ids, const char* what) {
  for (const std::string_view id : ids) {
    if (const char* fault = id_fault(id)) refuse("the {} id {}", what, fault);
  }
}

std::vector<Index> IdDictionary::encode(std::span<const std::string_view> ids) {
  std::vector<Index> codes(ids.size());
  std::array<std::vector<std::size_t>, kShards> places;
  Index limit = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    codes[i] = plain_integer(ids[i]);
    limit = std::max(limit, codes[i] + 1);
    if (codes[i] < 0) places.at(std::hash<std::string_view>()(ids[i]) % kShards).push_back(i);
  }
  for (Index known = number_limit_; known < limit && !number_limit_.compare_exchange_weak(known, limit);) {
  }
  // Threads start at different shards, so that they seldom wait for each other.
  for (std::size_t turn = 0; turn < kShards; ++turn) {
    const std::size_t shard = (turn + static_cast<std::size_t>(omp_get_thread_num()) * 5) % kShards;
    if (!places.at(shard).empty()) encode_texts(shards_.at(shard), ids, places.at(shard), codes);
  }
  return codes;
}

void IdDictionary::encode_texts(Shard& shard, std::span<const std::string_view> ids,
                                std::span<const std::size_t> places, std::vector<Index>& codes) {
  const std::scoped_lock lock(shard.lock);
  for (const std::size_t i : places) {
    auto known = shard.numbers.find(ids[i]);
    if (known == shard.numbers.end()) {
      const Offset number = text_count_++;
      if (number >= std::numeric_limits<Index>::max()) fail("there are more than {} ids", number);
      known = shard.numbers.emplace(shard.texts.emplace_back(ids[i]), static_cast<Index>(number)).first;
    }
    codes[i] = ~known->second;
  }
}

Ids IdDictionary::finish() {
  std::vector<std::pair<std::string_view, Index>> texts;
  for (const Shard& shard : shards_) texts.insert(texts.end(), shard.numbers.begin(), shard.numbers.end());
  std::ranges::sort(texts, Ids::precedes, &std::pair<std::string_view, Index>::first);
  row_of_text_.resize(texts.size());

  std::string lines;
  Index rows = 0;
  const auto append = [&](std::string_view id) {
    lines.append(id).push_back('\n');
    return rows++;
  };
  auto text = texts.begin();
  for (Index number = 0; number < std::ssize(row_of_number_); ++number) {
    if (row_of_number_[number] == 0) continue;
    const std::string id = std::to_string(number);
    for (; text != texts.end() && Ids::precedes(text->first, id); ++text)
      row_of_text_[text->second] = append(text->first);
    row_of_number_[number] = append(id);
  }
  for (; text != texts.end(); ++text) row_of_text_[text->second] = append(text->first);
  return Ids(std::move(lines));
}

}  // namespace halfstep

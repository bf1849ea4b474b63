#include "model/stored_ids.hpp"

#include <ranges>

#include "base/parallel.hpp"
#include "data/unknown_id.hpp"

namespace halfstep {

StoredIds::StoredIds(MappedFile file, Index count, StoredArray<Offset> starts, Offset page_ids)
    : count_(count),
      page_ids_(page_ids > 0 ? page_ids : kAll),
      file_(std::move(file)),
      starts_(std::move(starts)),
      pages_(ceil_div<Offset>(count, page_ids_)) {}

std::string_view StoredIds::text(Offset begin, Offset end) const {
  file_->check(begin, end);
  return {reinterpret_cast<const char*>(file_->bytes().data()) + begin,
          static_cast<std::size_t>(end - begin)};
}

const Ids& StoredIds::page(Offset number) const {
  if (whole_ != nullptr) return *whole_;
  return pages_[number].get([&] {
    const std::string_view lines =
        text(number == 0 ? 0 : starts_[number],
             number + 1 < std::ssize(pages_) ? starts_[number + 1] : std::ssize(file_->bytes()));
    try {
      Ids ids{std::string(lines)};
      if (ids.size() != std::min(page_ids_, count_ - number * page_ids_))
        refuse("its ids do not fit the model");
      return ids;
    } catch (const InputError& error) {
      throw Damaged(fmt::format("cannot use {}: {}", file_->path().string(), error.what()));
    }
  });
}

std::optional<Index> StoredIds::find(std::string_view id) const {
  if (count_ == 0) return std::nullopt;
  const auto later = std::views::iota(Index{1}, static_cast<Index>(ceil_div<Offset>(count_, page_ids_)));
  const Offset number =
      std::ranges::partition_point(later, [&](Index one) { return !Ids::precedes(id, page(one)[0]); }) -
      later.begin();
  const std::optional<Index> place = page(number).find(id);
  return place ? std::optional(static_cast<Index>(number * page_ids_ + *place)) : std::nullopt;
}

Index StoredIds::row_of(std::string_view id, const char* what) const {
  const std::optional<Index> row = find(id);
  if (!row) throw UnknownId(unknown_id_text(id, what, find(as_float_id(id)).has_value()));
  return *row;
}

std::vector<Index> StoredIds::rows_of(const Ids& others) const {
  // A merge goes through all the ids, which pays only if about as many are sought.
  if (whole_ != nullptr && others.size() > count_ / 16) return others.rows_in(*whole_);
  std::vector<Index> rows(others.size());
  parallel_for(others.size(), kRowBlock, [&](Index i) { rows[i] = find(others[i]).value_or(-1); });
  return rows;
}

std::string_view StoredIds::lines() const {
  return whole_ != nullptr ? whole_->lines() : text(0, std::ssize(file_->bytes()));
}

}  // namespace halfstep

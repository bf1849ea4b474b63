#pragma once

#include <optional>
#include <vector>

#include "base/lazy.hpp"
#include "halfstep/ids.hpp"
#include "model/stored_array.hpp"

namespace halfstep {

/// A side's ids, in memory or in a mapped file. The file is parsed a page at a time, as its index cuts it, so
/// finding one id reads a few pages. Several threads may use it at once.
class StoredIds {
 public:
  /// They must outlive it.
  explicit StoredIds(const Ids& ids) : count_(ids.size()), page_ids_(kAll), whole_(&ids) {}
  /// `starts` has the first byte of every `page_ids`-th id. With 0 of those there is no index.
  StoredIds(MappedFile file, Index count, StoredArray<Offset> starts, Offset page_ids);

  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] std::string_view operator[](Index row) const {
    return page(row / page_ids_)[static_cast<Index>(row % page_ids_)];
  }
  [[nodiscard]] std::optional<Index> find(std::string_view id) const;
  /// As those of Ids.
  [[nodiscard]] Index row_of(std::string_view id, const char* what) const;
  /// For each of `others`, its row here, or -1.
  [[nodiscard]] std::vector<Index> rows_of(const Ids& others) const;
  /// One id a line.
  [[nodiscard]] std::string_view lines() const;

 private:
  static constexpr Offset kAll = Offset{1} << 31;

  [[nodiscard]] const Ids& page(Offset number) const;
  [[nodiscard]] std::string_view text(Offset begin, Offset end) const;

  Index count_;
  Offset page_ids_;
  const Ids* whole_ = nullptr;
  std::optional<MappedFile> file_;
  StoredArray<Offset> starts_;
  std::vector<Lazy<Ids>> pages_;
};

}  // namespace halfstep

#pragma once

#include <arrow/array.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "data/cells.hpp"
#include "halfstep/tables.hpp"
#include "tables/arrow.hpp"
#include "tables/records.hpp"
#include "tables/times.hpp"

namespace halfstep {

/// Neither a dictionary nor an extension. UUIDs become their text.
arrow::Result<std::shared_ptr<arrow::Array>> plain(const std::shared_ptr<arrow::Array>& column);
/// Of type large_utf8. Binary cells that are not text are given in hexadecimal.
arrow::Result<std::shared_ptr<arrow::Array>> as_texts(const std::shared_ptr<arrow::Array>& column);

/// A typed column as text, integers or numbers, whichever suits its type and its use.
/// Reading a cell throws InputError if it is of no such use.
class ArrowCells {
 public:
  enum class Use : std::uint8_t { kId, kValue, kTime, kText };

  ArrowCells(std::shared_ptr<arrow::Array> column, Use use, const ArrowCheck<InputError>& check);

  [[nodiscard]] bool has_nulls() const { return has_nulls_; }

  /// `what` is "user" or "item".
  void check_id(Offset row, const char* what) const;
  /// Returns use(id), where id(row) is the text or the integer of a row that is not null.
  template <class UseIds>
  [[nodiscard]] auto with_ids(const UseIds& use) const {
    if (signed_) return use([&](Offset row) { return signed_->Value(row); });
    if (unsigned_) return use([&](Offset row) { return unsigned_->Value(row); });
    if (numbers_) return use([&](Offset row) { return whole_id(row, "user or item"); });
    return use([&](Offset row) { return trimmed(texts_->GetView(row)); });
  }

  [[nodiscard]] float value(Offset row, Decimal decimal) const;
  [[nodiscard]] double time(Offset row, std::optional<DateOrder> order) const {
    if (texts_) return to_time(text(row), order);
    if (is_null(row) || !std::isfinite(numbers_->Value(row))) refuse("the time is missing");
    return numbers_->Value(row) * unit_;
  }
  /// A null is empty.
  [[nodiscard]] std::string_view text(Offset row) const {
    if (is_null(row)) return "";
    return codes_ ? word(codes_->Value(row)) : trimmed(texts_->GetView(row));
  }

 private:
  [[nodiscard]] bool is_null(Offset row) const { return has_nulls_ && cells_->IsNull(row); }
  [[nodiscard]] std::string_view word(std::uint64_t code) const {
    if (code >= words_.size()) refuse("a cell's code is not in its column's dictionary");
    return words_[code];
  }
  [[nodiscard]] std::int64_t whole_id(Offset row, const char* what) const;

  std::shared_ptr<arrow::Array> cells_;
  // One of these is the same column.
  std::shared_ptr<arrow::LargeStringArray> texts_;
  std::shared_ptr<arrow::Int64Array> signed_;
  std::shared_ptr<arrow::UInt64Array> unsigned_;
  std::shared_ptr<arrow::DoubleArray> numbers_;
  std::shared_ptr<arrow::Int64Array> codes_;
  /// What the codes stand for. `texts_` is then their dictionary.
  std::vector<std::string_view> words_;
  bool has_nulls_ = false;
  double unit_ = 1;
  /// Of the floating-point type that ids were stored in.
  int exact_bits_ = 0;
};

}  // namespace halfstep

// A batch is added whole. Only if something in it is amiss are its rows tried one by one.

#include "tables/parquet_batch.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <cmath>
#include <ranges>

#include "data/cells.hpp"
#include "tables/arrow.hpp"
#include "tables/records.hpp"
#include "tables/times.hpp"

namespace halfstep {
namespace {

using Column = std::shared_ptr<arrow::Array>;

/// cell(row) for each of the rows.
template <class Rows, class Cell>
auto gather(const Rows& rows, const Cell& cell) {
  Array<decltype(cell(0))> cells(rows.size());
  std::ranges::transform(rows, cells.begin(), cell);
  return cells;
}

/// A column as text, integers or numbers, whichever it is stored as.
class Cells {
 public:
  enum class Use : std::uint8_t { kId, kValue, kTime };
  using Gathered = std::variant<Array<std::string_view>, Array<std::int64_t>, Array<std::uint64_t>>;

  Cells(Column column, Use use, const ArrowCheck<InputError>& check) {
    const auto cast = [&](const std::shared_ptr<arrow::DataType>& type) {
      column = check(arrow::compute::Cast(*column, type, arrow::compute::CastOptions::Unsafe()));
    };
    if (column->type_id() == arrow::Type::DICTIONARY)
      cast(static_cast<const arrow::DictionaryType&>(*column->type()).value_type());
    const arrow::Type::type type = column->type_id();
    if (use == Use::kId && arrow::is_floating(type)) {
      check(arrow::Status::TypeError(
          "its ids are floating-point numbers, which lose digits; store them as integers or text"));
    }
    if (use == Use::kTime && (type == arrow::Type::TIMESTAMP || arrow::is_date(type))) {
      cast(arrow::timestamp(arrow::TimeUnit::MICRO));
      cast(arrow::int64());
      unit_ = 1e-6;
    }
    if (use == Use::kId && type == arrow::Type::UINT64) {
      unsigned_ = std::static_pointer_cast<arrow::UInt64Array>(column);
    } else if (use == Use::kId && arrow::is_integer(type)) {
      cast(arrow::int64());
      signed_ = std::static_pointer_cast<arrow::Int64Array>(column);
    } else if (use != Use::kId && (arrow::is_primitive(type) || arrow::is_decimal(type))) {
      cast(arrow::float64());
      numbers_ = std::static_pointer_cast<arrow::DoubleArray>(column);
    } else {
      cast(arrow::large_utf8());
      texts_ = std::static_pointer_cast<arrow::LargeStringArray>(column);
    }
    cells_ = std::move(column);
  }

  [[nodiscard]] bool has_nulls() const { return cells_->null_count() > 0; }

  /// `what` is "user" or "item".
  void check_id(Offset row, const char* what) const {
    if (!texts_ && cells_->IsValid(row)) return;
    if (const char* fault = id_fault(texts_ ? text(row) : "")) refuse("the {} id {}", what, fault);
  }

  /// Of rows that are not null.
  template <class Rows>
  [[nodiscard]] Gathered ids(const Rows& rows) const {
    if (signed_) return gather(rows, [&](Offset row) { return signed_->Value(row); });
    if (unsigned_) return gather(rows, [&](Offset row) { return unsigned_->Value(row); });
    return gather(rows, [&](Offset row) { return trimmed(texts_->GetView(row)); });
  }

  [[nodiscard]] float value(Offset row, Decimal decimal) const {
    if (texts_) return to_value(text(row), decimal);
    if (numbers_->IsNull(row)) refuse("the value is missing");
    if (const char* fault = value_fault(numbers_->Value(row)))
      refuse("the value {} {}", numbers_->Value(row), fault);
    return static_cast<float>(numbers_->Value(row));
  }

  [[nodiscard]] double time(Offset row) const {
    if (texts_) return to_time(text(row));
    if (numbers_->IsNull(row) || !std::isfinite(numbers_->Value(row))) refuse("the time is missing");
    return numbers_->Value(row) * unit_;
  }

 private:
  [[nodiscard]] std::string_view text(Offset row) const {
    return texts_->IsNull(row) ? "" : trimmed(texts_->GetView(row));
  }

  Column cells_;
  // One of these is the same column.
  std::shared_ptr<arrow::LargeStringArray> texts_;
  std::shared_ptr<arrow::Int64Array> signed_;
  std::shared_ptr<arrow::UInt64Array> unsigned_;
  std::shared_ptr<arrow::DoubleArray> numbers_;
  double unit_ = 1;
};

class DecodedRows {
 public:
  DecodedRows(const arrow::RecordBatch& batch, const Columns& columns, Offset first_row, Sink& sink)
      : sink_(sink),
        check_(reading(sink.path())),
        first_row_(first_row),
        count_(batch.num_rows()),
        decimal_(sink.options().decimal_comma == true ? Decimal::kComma : Decimal::kPoint),
        users_(batch.column(0), Cells::Use::kId, check_),
        items_(batch.column(1), Cells::Use::kId, check_) {
    if (columns.value >= 0) values_.emplace(batch.column(2), Cells::Use::kValue, check_);
    if (columns.time >= 0) times_.emplace(batch.columns().back(), Cells::Use::kTime, check_);
  }

  /// Adds all rows, or returns false and adds none.
  bool add_whole() try {
    if (users_.has_nulls() || items_.has_nulls()) return false;
    add(std::views::iota(Offset{0}, count_));
    return true;
  } catch (const InputError&) {
    return false;
  }

  void add_good_rows() {
    std::vector<Offset> good;
    for (Offset row = 0; row < count_; ++row) {
      try {
        users_.check_id(row, "user");
        items_.check_id(row, "item");
        if (values_) std::ignore = values_->value(row, decimal_);
        if (times_) std::ignore = times_->time(row);
        good.push_back(row);
      } catch (const InputError& error) {
        sink_.reject(first_row_ + row + 1, error.what());
        if (sink_.stopped()) return;
      }
    }
    add(good);
  }

 private:
  template <class Rows>
  void add(const Rows& rows) {
    const Cells::Gathered users = users_.ids(rows);
    const Cells::Gathered items = items_.ids(rows);
    Array<float> values;
    Array<double> times;
    if (values_) values = gather(rows, [&](Offset row) { return values_->value(row, decimal_); });
    if (times_) times = gather(rows, [&](Offset row) { return times_->time(row); });
    const auto span_of = [](const auto& ids) { return IdSpan(std::span(ids)); };
    sink_.add({std::visit(span_of, users), std::visit(span_of, items), values, times}, first_row_);
    sink_.records += static_cast<Offset>(rows.size());
  }

  Sink& sink_;
  ArrowCheck<InputError> check_;
  Offset first_row_;
  Offset count_;
  Decimal decimal_;
  Cells users_;
  Cells items_;
  std::optional<Cells> values_;
  std::optional<Cells> times_;
};

}  // namespace

void add_parquet_batch(const arrow::RecordBatch& batch, const Columns& columns, Offset first_row,
                       Sink& sink) {
  DecodedRows rows(batch, columns, first_row, sink);
  if (!rows.add_whole()) rows.add_good_rows();
}

}  // namespace halfstep

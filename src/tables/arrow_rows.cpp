// A batch is added whole. Only if something in it is amiss are its rows tried one by one.

#include "tables/arrow_rows.hpp"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <numeric>
#include <ranges>

#include "tables/arrow_cells.hpp"

namespace halfstep {
namespace {

using Column = std::shared_ptr<arrow::Array>;
using Use = ArrowCells::Use;
using GatheredIds = std::variant<Array<std::string_view>, Array<std::int64_t>, Array<std::uint64_t>>;

/// cell(row) for each of the rows.
template <class Rows, class Cell>
auto gather(const Rows& rows, const Cell& cell) {
  Array<decltype(cell(0))> cells(rows.size());
  std::ranges::transform(rows, cells.begin(), cell);
  return cells;
}

class DecodedRows {
 public:
  DecodedRows(const std::function<Column(int)>& column, Offset count, const ChosenColumns& columns,
              Offset first_row, Sink& sink)
      : sink_(sink),
        check_(reading(sink.path())),
        first_row_(first_row),
        count_(count),
        decimal_(sink.options().decimal_comma == true ? Decimal::kComma : Decimal::kPoint),
        date_order_(columns.date_order),
        users_(column(columns.user), Use::kId, check_),
        items_(column(columns.item), Use::kId, check_) {
    if (columns.value >= 0) values_.emplace(column(columns.value), Use::kValue, check_);
    if (columns.time >= 0 && sink.options().reads_times())
      times_.emplace(column(columns.time), Use::kTime, check_);
    if (columns.event >= 0) events_.emplace(column(columns.event), Use::kText, check_);
    if (sink.kept != nullptr) others_ = columns_to_keep(columns, sink.options(), column);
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
        if (times_) std::ignore = times_->time(row, date_order_);
        good.push_back(row);
      } catch (const InputError& error) {
        sink_.reject(first_row_ + row + 1, error.what());
      }
    }
    for (KeptColumn& other : others_) other.cells = check_(rows_of(other.cells, good));
    add(good);
  }

 private:
  template <class Rows>
  void add(const Rows& rows) {
    const auto gather_ids = [&](const auto& id) { return GatheredIds(gather(rows, id)); };
    const GatheredIds users = users_.with_ids(gather_ids);
    const GatheredIds items = items_.with_ids(gather_ids);
    Array<float> values;
    Array<double> times;
    Array<std::string_view> events;
    if (values_) values = gather(rows, [&](Offset row) { return values_->value(row, decimal_); });
    if (times_) times = gather(rows, [&](Offset row) { return times_->time(row, date_order_); });
    if (events_) events = gather(rows, [&](Offset row) { return events_->text(row); });
    const auto span_of = [](const auto& ids) { return IdSpan(std::span(ids)); };
    sink_.add({.users = std::visit(span_of, users),
               .items = std::visit(span_of, items),
               .values = values,
               .times = times,
               .events = events},
              first_row_, others_);
    sink_.records += static_cast<Offset>(rows.size());
  }

  Sink& sink_;
  ArrowCheck<InputError> check_;
  Offset first_row_;
  Offset count_;
  Decimal decimal_;
  std::optional<DateOrder> date_order_;
  ArrowCells users_;
  ArrowCells items_;
  std::optional<ArrowCells> values_;
  std::optional<ArrowCells> times_;
  std::optional<ArrowCells> events_;
  std::vector<KeptColumn> others_;
};

bool is_nested(const arrow::Field& field) { return arrow::is_nested(field.type()->storage_id()); }

}  // namespace

ArrowRows::ArrowRows(Sink& sink, const char* form, const arrow::FieldVector& fields,
                     const FirstCells& first_cells)
    : sink_(sink) {
  const auto check = reading(sink.path());
  const Sample sample = [&](int column, int rows) -> std::vector<std::string> {
    // For these the type says it all, so one cell stands for any.
    const arrow::Type::type type = fields[column]->type()->id();
    if (is_nested(*fields[column])) return {"[...]"};
    if (type == arrow::Type::TIMESTAMP || arrow::is_date(type)) return {"1970-01-01"};
    const Column first = first_cells(column);
    if (!first) return {};
    const Column some = first->Slice(0, rows);
    const ArrowCells texts(some, Use::kText, check);
    std::vector<std::string> cells(some->length());
    for (Offset row = 0; row < some->length(); ++row) cells[row] = texts.text(row);
    return cells;
  };
  std::vector<std::string> names;
  for (const auto& field : fields) names.push_back(field->name());
  try {
    check_layout_is_rows(sink.options());
    columns_ = choose_by_sample(names, sample, sink.input().keys, sink.options());
  } catch (const InputError& error) {
    refuse("{}: {}", sink.path().string(), error.what());
  }
  needed_ = columns_.needed(sink.options());
  for (const int column : needed_) {
    if (is_nested(*fields[column]))
      check(arrow::Status::TypeError("its column ", shown(names[column]), " is nested"));
  }
  if (sink.kept != nullptr) {
    needed_.resize(fields.size());
    std::iota(needed_.begin(), needed_.end(), 0);
  }
  // Its rows must be counted even if folders say all the rest.
  if (needed_.empty()) needed_.push_back(0);
  sink.describe(form, columns_);
  sink.row_word = "row";
}

void ArrowRows::add(const arrow::RecordBatch& batch, Offset first_row) const {
  const auto column = [&](int index) {
    if (index < columns_.own())
      return batch.column(static_cast<int>(std::ranges::find(needed_, index) - needed_.begin()));
    const arrow::LargeStringScalar constant(columns_.constants[index - columns_.own()]);
    return reading(sink_.path())(arrow::MakeArrayFromScalar(constant, batch.num_rows()));
  };
  DecodedRows rows(column, batch.num_rows(), columns_, first_row, sink_);
  if (!rows.add_whole()) rows.add_good_rows();
}

}  // namespace halfstep

#include "tables/arrow_cells.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/buffer.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>
#include <fmt/ranges.h>

#include <cmath>

namespace halfstep {
namespace {

using Column = std::shared_ptr<arrow::Array>;

template <class Text>
arrow::Result<Column> spelled(const arrow::FixedSizeBinaryArray& cells, const Text& text) {
  arrow::LargeStringBuilder texts;
  for (Offset row = 0; row < cells.length(); ++row)
    ARROW_RETURN_NOT_OK(cells.IsNull(row) ? texts.AppendNull() : texts.Append(text(cells.GetValue(row))));
  return texts.Finish();
}

std::string uuid_text(const std::uint8_t* bytes) {
  std::string text = fmt::format("{:02x}", fmt::join(bytes, bytes + 16, ""));
  for (const int place : {20, 16, 12, 8}) text.insert(place, 1, '-');
  return text;
}

/// Whether it is less work to read the dictionary than the cells.
bool has_small_dictionary(const arrow::Array& column) {
  if (column.type_id() != arrow::Type::DICTIONARY) return false;
  const arrow::Array& words = *static_cast<const arrow::DictionaryArray&>(column).dictionary();
  return words.length() < column.length() && arrow::is_base_binary_like(words.type_id());
}

/// Whole ones lose their fraction of zeros.
arrow::Result<Column> decimals_as_ids(const arrow::Array& decimals) {
  if (auto integers = arrow::compute::Cast(decimals, arrow::int64()); integers.ok()) return integers;
  const int scale = static_cast<const arrow::DecimalType&>(*decimals.type()).scale();
  ARROW_ASSIGN_OR_RAISE(
      const Column widest,
      arrow::compute::Cast(decimals, arrow::decimal256(arrow::Decimal256Type::kMaxPrecision, scale)));
  return spelled(static_cast<const arrow::FixedSizeBinaryArray&>(*widest), [&](const std::uint8_t* bytes) {
    const arrow::Decimal256 number(bytes);
    const arrow::Result<arrow::Decimal256> whole = number.Rescale(scale, 0);
    return whole.ok() ? whole->ToIntegerString() : number.ToString(scale);
  });
}

}  // namespace

arrow::Result<Column> plain(const Column& column) {
  if (column->type_id() == arrow::Type::EXTENSION) {
    const auto& extended = static_cast<const arrow::ExtensionArray&>(*column);
    if (extended.extension_type()->extension_name() != "arrow.uuid") return plain(extended.storage());
    return spelled(static_cast<const arrow::FixedSizeBinaryArray&>(*extended.storage()), uuid_text);
  }
  if (column->type_id() != arrow::Type::DICTIONARY) return column;
  const auto& coded = static_cast<const arrow::DictionaryArray&>(*column);
  // Arrow cannot look views up, and Polars writes its categories so.
  if (!arrow::is_binary_view_like(coded.dictionary()->type_id()))
    return arrow::compute::Cast(coded, coded.dictionary()->type());
  ARROW_ASSIGN_OR_RAISE(const Column texts, arrow::compute::Cast(*coded.dictionary(), arrow::large_binary()));
  return plain(std::make_shared<arrow::DictionaryArray>(
      arrow::dictionary(coded.indices()->type(), texts->type()), coded.indices(), texts));
}

arrow::Result<Column> as_texts(const Column& column) {
  ARROW_ASSIGN_OR_RAISE(const Column cells, plain(column));
  const arrow::Type::type type = cells->type_id();
  const bool is_bytes =
      type == arrow::Type::FIXED_SIZE_BINARY || (arrow::is_base_binary_like(type) && !arrow::is_string(type));
  if (!arrow::is_nested(type) && type != arrow::Type::FIXED_SIZE_BINARY) {
    if (auto texts = arrow::compute::Cast(*cells, arrow::large_utf8()); texts.ok() || !is_bytes) return texts;
  }
  arrow::LargeStringBuilder texts;
  for (Offset row = 0; row < cells->length(); ++row) {
    ARROW_ASSIGN_OR_RAISE(const auto cell, cells->GetScalar(row));
    if (!cell->is_valid) {
      ARROW_RETURN_NOT_OK(texts.AppendNull());
    } else {
      ARROW_RETURN_NOT_OK(
          texts.Append(is_bytes ? static_cast<const arrow::BaseBinaryScalar&>(*cell).value->ToHexString()
                                : cell->ToString()));
    }
  }
  return texts.Finish();
}

ArrowCells::ArrowCells(Column column, Use use, const ArrowCheck<InputError>& check) {
  const auto cast = [&](const std::shared_ptr<arrow::DataType>& type) {
    column = check(arrow::compute::Cast(*column, type, arrow::compute::CastOptions::Unsafe()));
  };
  if (use == Use::kText && has_small_dictionary(*column)) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(*column);
    *this = ArrowCells(coded.dictionary(), use, check);
    for (Offset row = 0; row < cells_->length(); ++row) words_.push_back(text(row));
    codes_ = std::static_pointer_cast<arrow::Int64Array>(
        check(arrow::compute::Cast(*coded.indices(), arrow::int64())));
    cells_ = codes_;
    has_nulls_ = cells_->null_count() > 0;
    return;
  }
  column = check(plain(column));
  if (use == Use::kId && arrow::is_decimal(column->type_id())) column = check(decimals_as_ids(*column));
  const arrow::Type::type type = column->type_id();
  if (use == Use::kId && arrow::is_floating(type))
    exact_bits_ = type == arrow::Type::DOUBLE ? 53 : type == arrow::Type::FLOAT ? 24 : 11;
  if (use == Use::kTime && (type == arrow::Type::TIMESTAMP || arrow::is_date(type))) {
    cast(arrow::timestamp(arrow::TimeUnit::MICRO));
    cast(arrow::int64());
    unit_ = 1e-6;
  }
  const bool is_amount = use == Use::kValue || use == Use::kTime;
  if (use == Use::kId && type == arrow::Type::UINT64) {
    unsigned_ = std::static_pointer_cast<arrow::UInt64Array>(column);
  } else if (use == Use::kId && arrow::is_integer(type)) {
    cast(arrow::int64());
    signed_ = std::static_pointer_cast<arrow::Int64Array>(column);
  } else if (exact_bits_ > 0 || (is_amount && (arrow::is_primitive(type) || arrow::is_decimal(type)))) {
    cast(arrow::float64());
    numbers_ = std::static_pointer_cast<arrow::DoubleArray>(column);
  } else {
    cast(arrow::large_utf8());
    texts_ = std::static_pointer_cast<arrow::LargeStringArray>(column);
  }
  cells_ = std::move(column);
  has_nulls_ = cells_->null_count() > 0;
}

void ArrowCells::check_id(Offset row, const char* what) const {
  if (texts_ || is_null(row)) {
    if (const char* fault = id_fault(texts_ ? text(row) : "")) refuse("the {} id {}", what, fault);
  } else if (numbers_) {
    std::ignore = whole_id(row, what);
  }
}

std::int64_t ArrowCells::whole_id(Offset row, const char* what) const {
  const double id = numbers_->Value(row);
  if (std::isnan(id)) refuse("the {} id is empty", what);
  if (id != std::floor(id)) refuse("the {} id {} is not a whole number; store such ids as text", what, id);
  if (std::abs(id) >= static_cast<double>(Offset{1} << exact_bits_)) {
    refuse(
        "the {} id {} is a floating-point number from 2^{} up, which has lost digits; store ids as integers "
        "or text",
        what, id, exact_bits_);
  }
  return static_cast<std::int64_t>(id);
}

float ArrowCells::value(Offset row, Decimal decimal) const {
  if (texts_) return to_value(text(row), decimal);
  if (is_null(row)) refuse("the value is missing");
  if (const char* fault = value_fault(numbers_->Value(row)))
    refuse("the value {} {}", numbers_->Value(row), fault);
  return static_cast<float>(numbers_->Value(row));
}

}  // namespace halfstep

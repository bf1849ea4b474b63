#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include <cmath>

#include "base/parallel.hpp"
#include "data/cells.hpp"
#include "data/columns.hpp"
#include "tables/arrow.hpp"
#include "tables/readers.hpp"
#include "tables/records.hpp"
#include "tables/times.hpp"

namespace halfstep {
namespace {

using Column = std::shared_ptr<arrow::Array>;

/// A column as text or as numbers, whichever it is stored as.
class Cells {
 public:
  enum class Use : std::uint8_t { kId, kValue, kTime };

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
    if (use != Use::kId && (arrow::is_primitive(type) || arrow::is_decimal(type))) {
      cast(arrow::float64());
      numbers_ = std::static_pointer_cast<arrow::DoubleArray>(column);
    } else {
      cast(arrow::large_utf8());
      texts_ = std::static_pointer_cast<arrow::LargeStringArray>(column);
    }
  }

  [[nodiscard]] std::string_view text(Offset row) const {
    return texts_->IsNull(row) ? "" : trimmed(texts_->GetView(row));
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
  std::shared_ptr<arrow::LargeStringArray> texts_;
  std::shared_ptr<arrow::DoubleArray> numbers_;
  double unit_ = 1;
};

class ParquetFile {
 public:
  explicit ParquetFile(Sink& sink)
      : sink_(sink),
        check_(reading(sink.path())),
        file_(check_(arrow::io::ReadableFile::Open(sink.path()))),
        metadata_(parquet::ReadMetaData(file_)),
        first_reader_(open()) {
    std::vector<std::string> names;
    for (const parquet::arrow::SchemaField& field : fields()) names.push_back(field.field->name());
    try {
      columns_ = find_columns(names, [&](int column) { return contents(column); }, sink.options());
    } catch (const InputError& error) {
      refuse("{}: {}", sink.path().string(), error.what());
    }
    sink.description = "Parquet; " + columns_.description;
    sink.values = columns_.values;
    sink.row_word = "row";
  }

  void read(const Share& share) {
    std::vector<Offset> first_rows{0};
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      first_rows.push_back(first_rows.back() + metadata_->RowGroup(group)->num_rows());
    }
    parallel_for(metadata_->num_row_groups(), 1, [&](int group) {
      if (group % share.parts == share.part) read_group(group, first_rows[group]);
    });
  }

 private:
  [[nodiscard]] std::unique_ptr<parquet::arrow::FileReader> open() const {
    parquet::arrow::FileReaderBuilder builder;
    check_(builder.Open(file_, parquet::default_reader_properties(), metadata_));
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);
    return check_(builder.properties(properties)->memory_pool(arrow::system_memory_pool())->Build());
  }

  [[nodiscard]] const std::vector<parquet::arrow::SchemaField>& fields() const {
    return first_reader_->manifest().schema_fields;
  }

  [[nodiscard]] int leaf_of(int column) const {
    const parquet::arrow::SchemaField& field = fields()[column];
    if (!field.is_leaf())
      check_(arrow::Status::TypeError("its column ", shown(field.field->name()), " is nested"));
    return field.column_index;
  }

  [[nodiscard]] Contents contents(int column) const {
    const arrow::Type::type type = fields()[column].field->type()->id();
    if (!fields()[column].is_leaf() || metadata_->num_rows() == 0) return Contents::kText;
    if (type == arrow::Type::TIMESTAMP || arrow::is_date(type)) return Contents::kTimes;
    const auto batch = check_(check_(first_reader_->GetRecordBatchReader({0}, {leaf_of(column)}))->Next());
    std::vector<std::string> cells;
    for (Offset row = 0; batch && row < std::min<Offset>(batch->num_rows(), 500); ++row) {
      if (batch->column(0)->IsValid(row))
        cells.push_back(check_(batch->column(0)->GetScalar(row))->ToString());
    }
    return contents_of(cells);
  }

  void read_group(int group, Offset first_row) {
    const bool timed = columns_.time >= 0 && sink_.options().times;
    std::vector<int> leaves{leaf_of(columns_.user), leaf_of(columns_.item)};
    if (columns_.value >= 0) leaves.push_back(leaf_of(columns_.value));
    if (timed) leaves.push_back(leaf_of(columns_.time));
    const std::unique_ptr<parquet::arrow::FileReader> reader = open();
    const auto batches = check_(reader->GetRecordBatchReader({group}, leaves));
    while (const std::shared_ptr<arrow::RecordBatch> batch = check_(batches->Next())) {
      if (sink_.stopped() && sink_.first_rejected() <= first_row) return;
      add_batch(*batch, first_row, timed);
      first_row += batch->num_rows();
    }
  }

  void add_batch(const arrow::RecordBatch& batch, Offset first_row, bool timed) {
    const Cells users(batch.column(0), Cells::Use::kId, check_);
    const Cells items(batch.column(1), Cells::Use::kId, check_);
    std::optional<Cells> values;
    std::optional<Cells> times;
    if (columns_.value >= 0) values.emplace(batch.column(2), Cells::Use::kValue, check_);
    if (timed) times.emplace(batch.columns().back(), Cells::Use::kTime, check_);
    const Decimal decimal = sink_.options().decimal_comma == true ? Decimal::kComma : Decimal::kPoint;

    ParsedRows rows;
    for (Offset row = 0; row < batch.num_rows(); ++row) {
      try {
        if (const char* fault = id_fault(users.text(row))) refuse("the user id {}", fault);
        if (const char* fault = id_fault(items.text(row))) refuse("the item id {}", fault);
        const float value = values ? values->value(row, decimal) : 1;
        if (times) rows.times.push_back(times->time(row));
        rows.values.push_back(value);
        rows.users.push_back(users.text(row));
        rows.items.push_back(items.text(row));
      } catch (const InputError& error) {
        sink_.reject(first_row + row + 1, error.what());
        if (sink_.stopped()) return;
      }
    }
    sink_.add(rows, first_row);
    sink_.records += std::ssize(rows.users);
  }

  Sink& sink_;
  ArrowCheck<InputError> check_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> first_reader_;
  Columns columns_;
};

}  // namespace

void read_parquet(Sink& sink, const Share& share) try {
  ParquetFile(sink).read(share);
} catch (const parquet::ParquetException& error) {
  refuse("cannot read {}: {}", sink.path().string(), error.what());
}

}  // namespace halfstep

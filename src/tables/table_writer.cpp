#include "tables/table_writer.hpp"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <charconv>

#include "base/parallel.hpp"
#include "halfstep/tables.hpp"
#include "tables/arrow.hpp"
#include "tables/arrow_cells.hpp"
#include "tables/kept_rows.hpp"
#include "tables/parquet_writer.hpp"

namespace halfstep {
namespace {

namespace fs = std::filesystem;

template <class Cells>
concept IdTexts = std::same_as<Cells, IdCells> || std::same_as<Cells, std::span<const std::string_view>>;

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

// Arrow's CSV writer quotes all text or none, and ids are text even where they are digits.
void append_text(std::string& line, std::string_view text, const WriteOptions& options) {
  const bool formula = options.spreadsheet && text.find_first_of("=+-@\t") == 0;
  if (!formula && std::ranges::none_of(text, [](char byte) {
        return byte == ',' || byte == '"' || byte == ';' || byte == '\t' || byte == '\n' || byte == '\r';
      })) {
    line += text;
    return;
  }
  line += formula ? "\"'" : "\"";
  for (const char byte : text) line.append(byte == '"' ? 2 : 1, byte);
  line += '"';
}

template <IdTexts Cells>
void append_cell(std::string& line, const Cells& cells, Offset row, const WriteOptions& options) {
  append_text(line, cells[row], options);
}

/// Once they are as_texts().
void append_cell(std::string& line, const KeptCells& cells, Offset row, const WriteOptions& options) {
  if (cells->IsValid(row))
    append_text(line, static_cast<const arrow::LargeStringArray&>(*cells).GetView(row), options);
}

void append_cell(std::string& /*line*/, const ListCells& /*cells*/, Offset /*row*/,
                 const WriteOptions& /*options*/) {
  fail("a CSV cell cannot hold a list");
}

template <Arithmetic Number>
void append_cell(std::string& line, std::span<const Number> cells, Offset row,
                 const WriteOptions& /*options*/) {
  std::array<char, 512> digits;
  std::to_chars_result result{};
  if constexpr (std::is_same_v<Number, double>) {
    result = std::to_chars(digits.begin(), digits.end(), cells[row], std::chars_format::fixed);
  } else {
    result = std::to_chars(digits.begin(), digits.end(), cells[row]);
  }
  line.append(digits.data(), result.ptr);
}

template <IdTexts Cells>
arrow::Result<std::shared_ptr<arrow::Array>> to_arrow(const Cells& cells) {
  arrow::StringBuilder builder;
  for (std::size_t row = 0; row < cells.size(); ++row) ARROW_RETURN_NOT_OK(builder.Append(cells[row]));
  return builder.Finish();
}

template <Arithmetic Number>
arrow::Result<std::shared_ptr<arrow::Array>> to_arrow(std::span<const Number> cells) {
  typename arrow::CTypeTraits<Number>::BuilderType builder;
  // Arrow would hand memcpy the null pointer of an empty column.
  if (!cells.empty()) ARROW_RETURN_NOT_OK(builder.AppendValues(cells.data(), std::ssize(cells)));
  return builder.Finish();
}

arrow::Result<std::shared_ptr<arrow::Array>> to_arrow(const KeptCells& cells) { return cells; }

arrow::Result<std::shared_ptr<arrow::Array>> to_arrow(const ListCells& cells) {
  std::vector<Index> starts(cells.size() + 1);
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = static_cast<Index>(row) * cells.width;
  ARROW_ASSIGN_OR_RAISE(const auto offsets, to_arrow(std::span<const Index>(starts)));
  ARROW_ASSIGN_OR_RAISE(const auto numbers, to_arrow(cells.numbers));
  return arrow::ListArray::FromArrays(*offsets, *numbers);
}

ColumnCells slice_of(const ColumnCells& column, Offset first, Offset rows) {
  const auto slice = [&]<class Cells>(const Cells& cells) -> ColumnCells {
    if constexpr (std::same_as<Cells, KeptCells>) {
      return cells->Slice(first, rows);
    } else if constexpr (std::same_as<Cells, IdCells>) {
      return IdCells{cells.ids, cells.rows.subspan(first, rows)};
    } else if constexpr (std::same_as<Cells, ListCells>) {
      return ListCells{cells.numbers.subspan(first * cells.width, rows * cells.width), cells.width};
    } else {
      return cells.subspan(first, rows);
    }
  };
  return std::visit(slice, column);
}

/// Arrow's own cannot tell Parquet where a pipe stands.
class FileStream final : public arrow::io::OutputStream {
 public:
  explicit FileStream(const File& file) : file_(file) {}

  arrow::Status Write(const void* bytes, std::int64_t count) override {
    written_ += count;
    const std::error_code error =
        file_.try_write({static_cast<const std::byte*>(bytes), static_cast<std::size_t>(count)});
    return error ? arrow::Status::IOError(error.message()) : arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return written_; }
  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }
  [[nodiscard]] bool closed() const override { return closed_; }

 private:
  const File& file_;
  std::int64_t written_ = 0;
  bool closed_ = false;
};

}  // namespace

Offset count_rows(const ColumnCells& column) {
  const auto size_of = []<class Cells>(const Cells& cells) -> Offset {
    if constexpr (std::same_as<Cells, KeptCells>) {
      return cells->length();
    } else {
      return std::ssize(cells);
    }
  };
  return std::visit(size_of, column);
}

struct TableWriter::State {
  ArrowCheck<Error> check;
  std::vector<std::string> names;
  WriteOptions options;
  std::unique_ptr<arrow::util::Codec> codec;
  std::shared_ptr<arrow::io::OutputStream> output;
  std::optional<ParquetWriter> parquet;

  [[nodiscard]] bool is_parquet() const { return check.path.extension() == ".parquet"; }

  void write_csv(std::vector<ColumnCells> columns) const {
    for (ColumnCells& column : columns) {
      if (auto* kept = std::get_if<KeptCells>(&column)) *kept = check(as_texts(*kept));
    }
    constexpr Offset kPieceRows = 1 << 14;
    const Offset rows = count_rows(columns[0]);
    std::vector<std::string> pieces(ceil_div(rows, kPieceRows));
    parallel_blocks(rows, kPieceRows, [&](Offset begin, Offset end) {
      std::string text;
      for (Offset row = begin; row < end; ++row) {
        for (const ColumnCells& column : columns) {
          std::visit([&](const auto& cells) { append_cell(text, cells, row, options); }, column);
          text += ',';
        }
        text.back() = '\n';
      }
      pieces[begin / kPieceRows] = std::move(text);
    });
    for (const std::string& piece : pieces) check(output->Write(piece));
  }

  [[nodiscard]] std::shared_ptr<arrow::RecordBatch> to_batch(std::span<const ColumnCells> columns,
                                                             Offset first, Offset rows) const {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const ColumnCells& column : columns) {
      const bool is_kept = std::holds_alternative<KeptCells>(column);
      arrays.push_back(check(
          std::visit([](const auto& cells) { return to_arrow(cells); }, slice_of(column, first, rows))));
      if (arrow::is_string(arrays.back()->type_id()) && !arrays.back()->ValidateFull().ok()) {
        refuse("cannot write {}: {} in its column {} is not UTF-8, which Parquet needs; write CSV instead",
               check.path.string(), is_kept ? "a text" : "an id", names[fields.size()]);
      }
      fields.push_back(arrow::field(names[fields.size()], arrays.back()->type(), is_kept));
    }
    return arrow::RecordBatch::Make(arrow::schema(fields), rows, arrays);
  }

  void write_parquet(std::span<const ColumnCells> columns) {
    const Offset rows = count_rows(columns[0]);
    const Offset most = options.group_rows;
    parquet.value().write(std::max<Offset>(ceil_div(rows, most), 1), [&](Offset group) {
      return to_batch(columns, group * most, std::min(most, rows - group * most));
    });
  }
};

TableWriter::TableWriter(const File& file, std::vector<std::string> names, const WriteOptions& options)
    : state_(new State{writing(file.path()), std::move(names), options, {}, {}, {}}) {
  State& state = *state_;
  const ArrowCheck<Error>& check = state.check;
  const fs::path& path = file.path();
  state.output = std::make_shared<FileStream>(file);
  if (compression_of(path) != arrow::Compression::UNCOMPRESSED) {
    state.codec = check(arrow::util::Codec::Create(compression_of(path),
                                                   compression_of(path) == arrow::Compression::GZIP ? 4 : 3));
    state.output = check(arrow::io::CompressedOutputStream::Make(state.codec.get(), state.output));
  }
  if (state.is_parquet()) {
    state.parquet.emplace(state.output, check, options.floats);
    return;
  }
  std::string header;
  for (const std::string& name : state.names) {
    append_text(header, name, options);
    header += ',';
  }
  header.back() = '\n';
  check(state.output->Write(header));
}

TableWriter::~TableWriter() = default;

void TableWriter::write(std::span<const ColumnCells> columns) {
  if (state_->is_parquet()) {
    state_->write_parquet(columns);
  } else {
    state_->write_csv({columns.begin(), columns.end()});
  }
}

void TableWriter::finish() {
  if (state_->parquet) state_->parquet->finish();
  state_->check(state_->output->Close());
}

std::vector<std::string> column_names_of(const Interactions& data) {
  std::vector<std::string> names{"user", "item"};
  if (data.values != ValueKind::kNone)
    names.emplace_back(data.values == ValueKind::kCount ? "count" : "rating");
  if (!data.times.empty()) names.emplace_back("timestamp");
  return names;
}

void write_table(const Interactions& data, const File& file, const FurtherColumns& further) {
  std::vector<std::string> names = column_names_of(data);
  names.insert(names.end(), further.names.begin(), further.names.end());
  TableWriter writer(file, names);
  Offset first = 0;
  do {
    const Offset count = std::min(kRowGroup, std::ssize(data.entries) - first);
    Array<Index> users(count);
    Array<Index> items(count);
    Array<float> values(count);
    for (Offset i = 0; i < count; ++i) {
      const Entry& entry = data.entries[first + i];
      users[i] = entry.user;
      items[i] = entry.item;
      values[i] = entry.value;
    }
    std::vector<ColumnCells> columns{IdCells{&data.users, users}, IdCells{&data.items, items}};
    if (data.values != ValueKind::kNone) columns.emplace_back(std::span<const float>(values));
    if (!data.times.empty()) columns.emplace_back(std::span(data.times).subspan(first, count));
    if (!further.names.empty())
      std::ranges::move(further.cells(first, first + count), std::back_inserter(columns));
    writer.write(columns);
    first += count;
  } while (first < std::ssize(data.entries));
  writer.finish();
}

void write_interactions(const Interactions& data, const fs::path& path) {
  OutputFile output(path);
  write_table(data, output.file());
  output.commit();
}

}  // namespace halfstep

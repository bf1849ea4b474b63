#include "job/tables/json_rows.hpp"

#include "base/parallel.hpp"
#include "model/json_fields.hpp"

namespace halfstep {
namespace {

constexpr std::string_view kOpening = R"({"rows": [)";

}  // namespace

JsonRows::JsonRows(File& file, const std::vector<std::string>& columns) : file_(file) {
  for (const std::string& name : columns)
    keys_.push_back((keys_.empty() ? "\n  {" : ", ") + json::text_of(name) + ": ");
}

void JsonRows::write(Offset count, const std::function<Row(Offset)>& row_at) {
  constexpr Offset kPieceRows = 1 << 12;
  constexpr Offset kHeldRows = 64 * kPieceRows;
  for (Offset first = 0; first < count; first += kHeldRows) {
    const Offset held = std::min(kHeldRows, count - first);
    std::vector<std::string> pieces(ceil_div(held, kPieceRows));
    parallel_blocks(held, kPieceRows, [&](Offset begin, Offset end) {
      std::string text;
      for (Offset i = begin; i < end; ++i) {
        text += begun_ || i > 0 ? "," : kOpening;
        const Row row = row_at(first + i);
        for (std::size_t column = 0; column < row.size(); ++column)
          text +=
              keys_[column] + std::visit([](const auto& cell) { return json::text_of(cell); }, row[column]);
        text += '}';
      }
      pieces[begin / kPieceRows] = std::move(text);
    });
    for (const std::string& piece : pieces) file_.write(piece);
    begun_ = true;
  }
}

void JsonRows::finish() { file_.write(std::string(begun_ ? "\n" : kOpening) + "]}\n"); }

}  // namespace halfstep

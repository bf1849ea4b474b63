#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "tables/sink.hpp"
#include "tables/text_block.hpp"

namespace arrow::io {
class InputStream;
}

namespace halfstep {

/// Reads a text file, decompressed, in blocks of whole records.
class BlockStream {
 public:
  /// Opens the file and reads its head. Any reading may be ended by the watch, which must outlive it.
  BlockStream(const InputFile& input, const ReadWatch& watch);

  /// Until start().
  [[nodiscard]] std::string_view head() const { return pending_; }
  [[nodiscard]] bool head_is_whole() const { return ended_; }

  /// All of the file, in place of its blocks.
  [[nodiscard]] std::string whole_text() &&;

  /// Moves to the first record of a share. Only a plain file whose records are lines has more than one.
  /// Lines of a later share count from its own start; lines_before() reads the file to correct that.
  void start(const Dialect& dialect, const Share& share);
  [[nodiscard]] Offset lines_before() const;

  /// The next block, which lies in `storage`; none at the end. In a file with headings, each starts with one.
  std::optional<TextBlock> next(std::string& storage);
  /// Of the file as it is stored, since the last call.
  Offset take_bytes_read() { return std::exchange(*bytes_read_, 0); }

 private:
  void fill(std::string& text, std::size_t size);
  [[nodiscard]] std::size_t last_record_end(std::string_view text) const;
  void repeat_heading(std::string_view block);
  /// The start of the first line at or after `offset`.
  [[nodiscard]] Offset line_start(Offset offset) const;

  std::filesystem::path path_;
  Offset file_bytes_;
  const ReadWatch& watch_;
  std::shared_ptr<Offset> bytes_read_ = std::make_shared<Offset>();
  std::shared_ptr<void> codec_;
  std::shared_ptr<arrow::io::InputStream> input_;
  TextForm form_ = TextForm::kDelimited;
  std::string separator_;
  /// Of the heading that pending_ starts with again.
  std::size_t repeated_bytes_ = 0;
  std::string pending_;
  bool ended_ = false;
  Offset share_start_ = 0;
  Offset offset_ = 0;
  Offset line_ = 1;
};

}  // namespace halfstep

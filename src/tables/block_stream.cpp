#include "tables/block_stream.hpp"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <fstream>

#include "tables/arrow.hpp"
#include "tables/headings.hpp"
#include "tables/records.hpp"

namespace halfstep {
namespace {

/// Small enough that a thread's parsed cells stay in its caches and are allocated without system calls.
constexpr std::size_t kBlockBytes = std::size_t{256} << 10;

/// A file that need not be seekable, such as a pipe. That may have no writer yet, or a silent one, so no call
/// blocks for long without asking the watch.
class SequentialFile final : public arrow::io::InputStream {
 public:
  SequentialFile(const std::filesystem::path& path, const ReadWatch& watch, Offset begin, Offset size,
                 std::shared_ptr<Offset> bytes_read = std::make_shared<Offset>())
      : watch_(watch),
        left_(size),
        bytes_read_(std::move(bytes_read)),
        descriptor_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (descriptor_ < 0) refuse("cannot read {}: {}", path.string(), std::generic_category().message(errno));
    if (begin > 0) lseek(descriptor_, begin, SEEK_SET);
  }
  SequentialFile(const SequentialFile&) = delete;
  SequentialFile& operator=(const SequentialFile&) = delete;
  ~SequentialFile() override { close(descriptor_); }

  /// Gives fewer bytes than `count` only at the end.
  arrow::Result<std::int64_t> Read(std::int64_t count, void* out) override {
    constexpr int kPollMilliseconds = 100;
    count = std::min(count, std::max<Offset>(left_, 0));  // a file that has changed may have any cuts
    std::int64_t have = 0;
    while (have < count) {
      watch_.check();
      // read() would take a named pipe that has had no writer yet for one that has ended.
      pollfd readable{descriptor_, POLLIN, 0};
      if (poll(&readable, 1, kPollMilliseconds) <= 0) continue;
      const ssize_t more = read(descriptor_, static_cast<char*>(out) + have, count - have);
      if (more < 0 && errno != EAGAIN && errno != EINTR)
        return arrow::Status::IOError(std::generic_category().message(errno));
      if (more == 0) count = left_ = have;
      have += std::max<ssize_t>(more, 0);
    }
    left_ -= have;
    *bytes_read_ += have;
    return have;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    std::string bytes(count, '\0');
    ARROW_ASSIGN_OR_RAISE(const std::int64_t size, Read(count, bytes.data()));
    bytes.resize(size);
    return arrow::Buffer::FromString(std::move(bytes));
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override {
    return arrow::Status::NotImplemented("a position");
  }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  const ReadWatch& watch_;
  Offset left_;
  std::shared_ptr<Offset> bytes_read_;
  int descriptor_;
};

}  // namespace

BlockStream::BlockStream(const InputFile& input, const ReadWatch& watch)
    : path_(input.path),
      file_bytes_(input.bytes),
      watch_(watch),
      input_(std::make_shared<SequentialFile>(path_, watch_, 0, std::numeric_limits<Offset>::max(),
                                              bytes_read_)) {
  if (compression_of(path_) != arrow::Compression::UNCOMPRESSED) {
    const auto check = reading(path_);
    const std::shared_ptr<arrow::util::Codec> codec =
        check(arrow::util::Codec::Create(compression_of(path_)));
    input_ = check(arrow::io::CompressedInputStream::Make(codec.get(), input_));
    codec_ = codec;
  }
  fill(pending_, kLongestRecord);
}

void BlockStream::fill(std::string& text, std::size_t size) {
  std::size_t have = text.size();
  if (ended_ || have >= size) return;
  text.resize(size);
  while (have < size && !ended_) {
    const std::int64_t count = reading(path_)(input_->Read(static_cast<Offset>(size - have), &text[have]));
    have += count;
    ended_ = count == 0;
  }
  text.resize(have);
}

std::string BlockStream::whole_text() && {
  while (!ended_) fill(pending_, 2 * pending_.size());
  return std::move(pending_);
}

Offset BlockStream::line_start(Offset offset) const {
  std::ifstream file(path_, std::ios::binary);
  file.seekg(offset - 1);
  for (char byte = 0; file.get(byte) && byte != '\n' && (byte != '\r' || file.peek() == '\n');) ++offset;
  return std::min(offset, file_bytes_);
}

void BlockStream::start(const Dialect& dialect, const Share& share) {
  form_ = dialect.form;
  separator_ = dialect.separator;
  offset_ = static_cast<Offset>(dialect.start);
  if (share.part == 0) line_ += static_cast<Offset>(count_line_ends(head().substr(0, dialect.start)));
  pending_.erase(0, dialect.start);
  if (share.parts == 1) return;

  const Offset first = offset_;
  const Offset size = file_bytes_ - first;
  const auto boundary = [&](int part) {
    const Offset skipped = size * part / share.parts;
    return skipped == 0 ? first : line_start(first + skipped);
  };
  offset_ = boundary(share.part);
  share_start_ = share.part == 0 ? 0 : offset_;
  input_ = std::make_shared<SequentialFile>(path_, watch_, offset_, boundary(share.part + 1) - offset_,
                                            bytes_read_);
  *bytes_read_ = 0;
  pending_.clear();
  ended_ = false;
}

Offset BlockStream::lines_before() const {
  SequentialFile before(path_, watch_, 0, share_start_);
  Offset lines = 0;
  while (true) {
    const std::shared_ptr<arrow::Buffer> bytes = reading(path_)(before.Read(kBlockBytes));
    if (bytes->size() == 0) return lines;
    lines += static_cast<Offset>(count_line_ends(std::string_view(*bytes)));
  }
}

/// 0 if no record is sure to end in the text.
std::size_t BlockStream::last_record_end(std::string_view text) const {
  // The last byte is left out: it may be the first half of a CRLF.
  std::size_t end = text.find_last_of("\r\n", text.size() - 2) + 1;
  if (end > 0 && text.substr(end - 1).starts_with("\r\n")) ++end;
  if (form_ == TextForm::kJson || text.find('"') == std::string_view::npos) return end;

  // A quote that is open at the end of the text may be closed in what follows.
  RecordScanner scanner(text.substr(0, end), separator_);
  for (std::size_t begin = 0; scanner.next(); begin = scanner.position()) {
    if (scanner.fields().back().quoting == Field::Quoting::kUnclosed && text.size() - begin <= kLongestRecord)
      return begin;
  }
  return end;
}

std::optional<TextBlock> BlockStream::next(std::string& storage) {
  storage.assign(pending_);
  std::size_t end = 0;
  for (std::size_t size = kBlockBytes; end <= repeated_bytes_; size *= 2) {
    if (size > 4 * kLongestRecord)
      refuse("{}, line {}: it is longer than the limit of {} bytes", path_.string(), line_ + lines_before(),
             kLongestRecord);
    fill(storage, size);
    if (storage.size() <= repeated_bytes_) return std::nullopt;
    end = ended_ ? storage.size() : last_record_end(storage);
  }
  pending_.assign(storage, end);
  const TextBlock block{std::string_view(storage).substr(0, end), offset_, line_};
  offset_ += std::ssize(block.text);
  line_ += static_cast<Offset>(count_line_ends(block.text));
  if (form_ == TextForm::kBlocks) repeat_heading(block.text);
  return block;
}

/// It takes the place and the line number of what came before the next block.
void BlockStream::repeat_heading(std::string_view block) {
  Heading last;
  while (const std::optional<Heading> heading = next_heading(block, last.end)) last = *heading;
  const std::string_view line = block.substr(last.begin, last.end - last.begin);
  pending_.insert(0, line);
  repeated_bytes_ = line.size();
  offset_ -= std::ssize(line);
  --line_;
}

}  // namespace halfstep

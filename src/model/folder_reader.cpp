#include "model/folder_reader.hpp"

#include "base/fail.hpp"
#include "base/huge_pages.hpp"
#include "base/parallel.hpp"
#include "comm/runs.hpp"

namespace halfstep {
namespace {

/// The start of the first line at or after `at`, or the file's end.
Offset line_start(const File& file, Offset at) {
  if (at == 0) return 0;
  const auto size = static_cast<Offset>(file.size());
  constexpr Offset kStep = 4096;
  std::string text;
  for (--at; at < size; at += kStep) {
    text.resize(std::min(kStep, size - at));
    file.read_at(at, std::as_writable_bytes(std::span(text)));
    if (const std::size_t end = text.find('\n'); end != std::string::npos)
      return at + static_cast<Offset>(end) + 1;
  }
  return size;
}

}  // namespace

FolderReader::FolderReader(Communicator& ranks, std::filesystem::path folder, Model& model)
    : ranks_(ranks), folder_(std::move(folder)) {
  std::string text;
  collectively(ranks_, [&] {
    if (!std::filesystem::is_directory(folder_)) refuse("there is no model folder at {}", folder_.string());
    text = File::open(folder_ / kManifestName).read_text();
  });
  const std::string of_first = broadcast_text(ranks_, text, 0);
  blaming(kManifestName, [&] {
    if (text != of_first) refuse("rank {} sees another model there than rank 0", ranks_.rank());
    checksums_ = parse_manifest(text, model);
  });
}

FolderReader::FolderReader(Communicator& ranks, const FolderReader& other)
    : ranks_(ranks), folder_(other.folder_), checksums_(other.checksums_) {}

void FolderReader::alone(const std::function<void(const FolderReader&)>& step) const {
  collectively(ranks_, [&] { step(FolderReader(*single_rank(), *this)); });
}

void FolderReader::blaming(const std::string& name, const std::function<void()>& step) const {
  collectively(ranks_, [&] {
    try {
      step();
    } catch (const InputError& error) {
      refuse("cannot use {}: {}", (name.empty() ? folder_ : folder_ / name).string(), error.what());
    }
  });
}

std::string FolderReader::whole_text(const std::string& name) const {
  std::string text;
  alone([&](const FolderReader& reader) { text = reader.run_of_lines(name); });
  return text;
}

std::string FolderReader::run_of_lines(const std::string& name) const {
  Offset bytes = 0;
  collectively(ranks_, [&] {
    const File file = open(name);
    const auto cut = [&](int rank) {
      return line_start(file, static_cast<Offset>(file.size()) * rank / ranks_.size());
    };
    bytes = cut(ranks_.rank() + 1) - cut(ranks_.rank());
  });
  std::string text;
  read_run(name, "", bytes, 1, [&](const File& file, Offset start) {
    text = on_huge_pages<std::string>(bytes);
    return read_summed(file, start, std::as_writable_bytes(std::span(text)));
  });
  return text;
}

File FolderReader::open(const std::string& name) const {
  if (!checksums_.contains(name)) refuse("{} does not list {}", (folder_ / kManifestName).string(), name);
  File file = File::open(folder_ / name);
  if (const std::uint64_t bytes = checksums_.at(name).bytes; file.size() != bytes)
    refuse("{} is damaged: it has {} bytes and should have {}", file.path().string(), file.size(), bytes);
  return file;
}

void FolderReader::read_run(const std::string& name, const std::string& header, Offset count,
                            Offset element_bytes, const ReadPart& read_part) const {
  const std::string path = folder_ / name;
  const std::vector<Offset> cuts = cuts_of_runs(ranks_, count);
  Checksum whole;
  Checksum own;
  collectively(ranks_, [&] {
    const File file = open(name);
    std::string found(header.size(), '\0');
    whole = read_summed(file, 0, std::as_writable_bytes(std::span(found)));
    if (found != header) refuse("{} is damaged: its header does not fit the model", path);
    if (cuts.back() != static_cast<Offset>(file.size() - header.size()) / element_bytes)
      refuse("{} is damaged: its size does not fit the model", path);
    own = read_part(file, std::ssize(header) + cuts[ranks_.rank()] * element_bytes);
  });
  whole += sum_values(ranks_, own);
  collectively(ranks_, [&] {
    if (whole != checksums_.at(name)) refuse("{} is damaged: its checksum does not match", path);
  });
}

Offset FolderReader::cells_of(const NpyShape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Offset{1}, std::multiplies());
}

}  // namespace halfstep

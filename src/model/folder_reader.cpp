#include "model/folder_reader.hpp"

#include "base/fail.hpp"
#include "base/huge_pages.hpp"
#include "base/parallel.hpp"
#include "comm/runs.hpp"
#include "io/output.hpp"
#include "model/model_part.hpp"
#include "model/stored_features.hpp"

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

template <class... Arguments>
[[noreturn]] void damaged(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Damaged(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace

FolderReader::FolderReader(Communicator& ranks, std::filesystem::path folder, Model& model)
    : ranks_(ranks), folder_(std::move(folder)) {
  std::string text;
  reading([&] {
    if (!std::filesystem::is_directory(folder_)) refuse("there is no model folder at {}", folder_.string());
    check_is_there(kManifestName, std::nullopt);
    text = File::open(folder_ / kManifestName).read_text();
  });
  const std::string of_first = broadcast_text(ranks_, text, 0);
  reading([&] {
    const std::string path = folder_ / kManifestName;
    if (text != of_first) refuse("{} is of another model than rank 0 sees", path);
    try {
      contents_ = parse_manifest(text, model);
    } catch (const Damaged& error) {
      damaged("cannot use {}: {}", path, error.what());
    } catch (const InputError& error) {
      refuse("cannot use {}: {}", path, error.what());
    }
    for (const auto& [name, sums] : contents_.files) check_is_there(name, sums.whole.bytes);
  });
}

FolderReader::FolderReader(Communicator& ranks, const FolderReader& other)
    : ranks_(ranks), folder_(other.folder_), contents_(other.contents_), read_(other.read_) {}

void FolderReader::alone(const std::function<void(const FolderReader&)>& step) const {
  reading([&] { step(FolderReader(*single_rank(), *this)); });
}

// Rank 0's error comes first. So if another rank's is the one that is told, rank 0 found the same bytes
// sound, and they prove no damage: that host's view of the folder may be out of date.
void FolderReader::reading(const std::function<void()>& step) const {
  collectively(ranks_, [&] {
    const std::string who = ranks_.size() > 1 ? rank_and_host(ranks_) + ": " : "";
    try {
      step();
    } catch (const Damaged& error) {
      if (ranks_.rank() == 0) throw;
      refuse("{}{}", who, error.what());
    } catch (const InputError& error) {
      refuse("{}{}", who, error.what());
    } catch (const std::filesystem::filesystem_error& error) {
      refuse("{}cannot read {}: {}", who, error.path1().string(), error.code().message());
    }
  });
}

void FolderReader::check_is_there(const std::string& name, std::optional<std::uint64_t> bytes) const {
  const std::filesystem::path path = folder_ / name;
  if (!std::filesystem::is_regular_file(path)) damaged("{} is missing", path.string());
  if (const std::uint64_t size = std::filesystem::file_size(path); bytes && size != *bytes)
    damaged("{} is damaged: it has {} bytes and should have {}", path.string(), size, *bytes);
}

void FolderReader::verify_rest() const {
  for (const auto& [name, sums] : contents_.files) {
    if (read_->contains(name)) continue;
    const auto cut = [size = static_cast<Offset>(sums.whole.bytes), this](int rank) {
      return size * rank / ranks_.size();
    };
    const Offset bytes = cut(ranks_.rank() + 1) - cut(ranks_.rank());
    read_run(name, "", bytes, 1,
             [&](const File& file, Offset start) { return checksum_of(file, start, bytes); });
  }
}

void FolderReader::find_the_fault() const {
  for (const bool first : {true, false}) {
    read_->clear();
    alone([&](const FolderReader& reader) {
      if (first == (ranks_.rank() == 0)) reader.verify_rest();
    });
  }
}

std::string FolderReader::companion(const std::string& name) const {
  std::string text;
  reading([&] {
    if (ranks_.rank() == 0 && std::filesystem::is_regular_file(folder_ / name))
      text = File::open(folder_ / name).read_text();
  });
  return broadcast_text(ranks_, text, 0);
}

void FolderReader::blaming(const std::string& name, const std::function<void()>& step) const {
  collectively(ranks_, [&] {
    try {
      step();
    } catch (const InputError& error) {
      damaged("cannot use {}: {}", (name.empty() ? folder_ : folder_ / name).string(), error.what());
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
  reading([&] {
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

void FolderReader::read_catalogue(Model& model) const {
  std::string lines = whole_text("item_ids.txt");
  blaming("item_ids.txt", [&] { model.items.ids = Ids(std::move(lines)); });
  if (model.users.features) read_features(*this, "user", model.options, *model.users.features);
  if (model.items.features) read_features(*this, "item", model.options, *model.items.features);
  if (model.keeps_counts())
    model.items.counts = whole_array<Offset>("item_counts.npy", {model.items.ids.size()});
  if (!model.network) return;
  each_weight(model, [&](const char* name, Array<float>& weights, const NpyShape& shape) {
    weights = whole_array<float>(name, shape);
  });
}

MappedFile FolderReader::map(const std::string& name) const {
  std::optional<MappedFile> mapped;
  reading([&] {
    const File file = open(name);
    mapped.emplace(file, contents_.files.at(name).blocks);
  });
  return std::move(mapped).value();
}

File FolderReader::open(const std::string& name) const {
  if (!contents_.files.contains(name))
    damaged("{} does not list {}", (folder_ / kManifestName).string(), name);
  read_->insert(name);
  return File::open(folder_ / name);
}

void FolderReader::read_run(const std::string& name, const std::string& header, Offset count,
                            Offset element_bytes, const ReadPart& read_part) const {
  const std::string path = folder_ / name;
  const std::vector<Offset> cuts = cuts_of_runs(ranks_, count);
  Checksum whole;
  Checksum own;
  reading([&] {
    const File file = open(name);
    std::string found(header.size(), '\0');
    whole = read_summed(file, 0, std::as_writable_bytes(std::span(found)));
    if (found != header) damaged("{} is damaged: its header does not fit the model", path);
    if (cuts.back() != static_cast<Offset>(file.size() - header.size()) / element_bytes)
      damaged("{} is damaged: its size does not fit the model", path);
    own = read_part(file, std::ssize(header) + cuts[ranks_.rank()] * element_bytes);
  });
  whole += sum_values(ranks_, own);
  collectively(ranks_, [&] {
    if (whole != contents_.files.at(name).whole) damaged("{} is damaged: its checksum does not match", path);
  });
}

// A folder that is replaced while it is read looks damaged. So the outcome counts only if the folder stayed
// the same throughout, or was all checked. Each further attempt follows a commit.
void read_steadily(Communicator& ranks, const std::filesystem::path& folder, Checked checked,
                   const std::function<void(const std::filesystem::path&)>& read) {
  for (;;) {
    std::filesystem::path place;
    collectively(ranks, [&] { place = readable_place(folder); });
    const std::string edition = edition_of(place);
    const auto replaced = [&] {
      // In this order: a folder that was missing for the edition may be back by the time it is looked for.
      return any_rank(ranks, readable_place(folder) != place || edition_of(place) != edition);
    };
    try {
      read(place);
      if (checked == Checked::kAtOnce || !replaced()) return;
    } catch (const InputError&) {
      if (!replaced()) throw;
    }
  }
}

Offset FolderReader::cells_of(const NpyShape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Offset{1}, std::multiplies());
}

}  // namespace halfstep

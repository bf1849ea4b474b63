#include <deque>
#include <optional>

#include "comm/collectives.hpp"
#include "model/manifest.hpp"
#include "model/measures.hpp"
#include "model/model_part.hpp"
#include "model/results.hpp"
#include "model/staged_folder.hpp"

namespace halfstep {
namespace {

/// Writes a folder's files on rank 0. Every rank makes every call, and all throw if the writing fails.
class FolderWriter {
 public:
  FolderWriter(Communicator& ranks, const std::filesystem::path& folder, IfExists if_exists, Holds holds)
      : ranks_(ranks) {
    on_first_rank(ranks_, [&] { folder_.emplace(folder, if_exists, holds); });
  }

  void write_text(const std::string& name, std::string_view text) {
    on_first_rank(ranks_, [&] { files_.emplace_back(File::create(folder_->path() / name)).write(text); });
  }

  /// The array is the ranks' parts, one after another.
  template <class T>
  void write_array(const std::string& name, std::span<const T> part, const NpyShape& shape) {
    write_text(name, npy_header(kNpyType<T>, shape));
    append_parts(std::as_bytes(part));
  }

  void write_results(const ResultFiles& results) {
    for (const auto& [name, file] : results) {
      write_text(name, file.text);
      append_parts(file.numbers);
    }
  }

  void write_manifest(const Model& model) {
    Checksums checksums;
    for (const File& file : files_) checksums[file.path().filename()] = file.checksum();
    write_text(kManifestName, format_manifest(model, checksums));
  }

  void commit() {
    on_first_rank(ranks_, [&] {
      for (const File& file : files_) file.sync();
      folder_->commit();
    });
  }

 private:
  void append_parts(std::span<const std::byte> part) {
    constexpr std::size_t kPiece = std::size_t{16} << 20;
    on_first_rank(ranks_, [&] { files_.back().write(part); });
    const std::vector<std::size_t> sizes = gather_values(ranks_, part.size());
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      for (std::size_t at = 0; at < sizes[rank]; at += kPiece) {
        const auto mine =
            rank == ranks_.rank() ? part.subspan(at, std::min(kPiece, part.size() - at)) : part.first(0);
        const Array<std::byte> piece =
            concatenate_on_first(ranks_, Array<std::byte>(mine.begin(), mine.end()));
        on_first_rank(ranks_, [&] { files_.back().write(piece); });
      }
    }
  }

  Communicator& ranks_;
  std::optional<StagedFolder> folder_;
  std::deque<File> files_;
};

void write_model(Communicator& ranks, const Model& part, ResultFiles results, FolderWriter& writer) {
  const std::span<const Offset> offsets = part.seen_offsets;
  writer.write_array<Index>("seen_items.npy", part.seen_items, {offsets.back()});
  writer.write_array("seen_offsets.npy", ranks.rank() == 0 ? offsets : offsets.first(0),
                     {std::ssize(offsets)});
  const auto write_side = [&](const std::string& name, const Side& side) {
    writer.write_array<float>(name + "_factors.npy", side.factors, {side.ids.size(), part.options.factors});
    if (part.options.bias) writer.write_array<float>(name + "_bias.npy", side.bias, {side.ids.size()});
    writer.write_text(name + "_ids.txt", side.ids.lines());
  };
  write_side("user", part.users);
  write_side("item", part.items);
  if (part.network) {
    each_weight(part, [&](const char* name, const Array<float>& weights, const NpyShape& shape) {
      writer.write_array(name, std::span(weights).first(ranks.rank() == 0 ? weights.size() : 0), shape);
    });
  }
  results.emplace("history.jsonl", ResultFile{format_history(part.history), {}});
  writer.write_results(results);
  writer.write_manifest(part);
}

}  // namespace

void save_parts(Communicator& ranks, const Model& part, const std::filesystem::path& folder,
                IfExists if_exists) {
  FolderWriter writer(ranks, folder, if_exists, Holds::kModel);
  write_model(ranks, part, {}, writer);
  writer.commit();
}

void save_results(const ResultFiles& files, const Model* model, const std::filesystem::path& folder,
                  IfExists if_exists) {
  const std::shared_ptr<Communicator> alone = single_rank();
  FolderWriter writer(*alone, folder, if_exists, Holds::kResults);
  if (model != nullptr) check_model(*model);
  model != nullptr ? write_model(*alone, *model, files, writer) : writer.write_results(files);
  writer.commit();
}

void save_model(const Model& model, const std::filesystem::path& folder, IfExists if_exists) {
  check_model(model);
  save_parts(*single_rank(), model, folder, if_exists);
}

}  // namespace halfstep

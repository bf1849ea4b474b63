#pragma once

#include <functional>
#include <set>

#include "comm/communicator.hpp"
#include "io/mapped_file.hpp"
#include "io/npy.hpp"
#include "model/manifest.hpp"

namespace halfstep {

/// Reads a model folder's files, each checked against the manifest. Where the ranks read a file in parts,
/// their checksums together are. Every rank makes every call, and if one finds a fault, all throw: Damaged
/// if the files were read and are wrong, and otherwise an InputError that names the rank.
class FolderReader {
 public:
  /// Fills in what the manifest says of the model.
  FolderReader(Communicator& ranks, std::filesystem::path folder, Model& model);

  /// Runs `step`, whose complaint is damage to a file, or with an empty name to the folder.
  void blaming(const std::string& name, const std::function<void()>& step) const;

  [[nodiscard]] std::string whole_text(const std::string& name) const;
  /// The lines that start in this rank's equal share of the bytes.
  [[nodiscard]] std::string run_of_lines(const std::string& name) const;

  template <class T>
  [[nodiscard]] Array<T> whole_array(const std::string& name, const NpyShape& shape) const {
    Array<T> elements;
    alone(
        [&](const FolderReader& reader) { elements = reader.run_of_array<T>(name, shape, cells_of(shape)); });
    return elements;
  }

  /// The ranks' `count`s add up to the whole.
  template <class T>
  [[nodiscard]] Array<T> run_of_array(const std::string& name, const NpyShape& shape, Offset count) const {
    Array<T> elements;
    read_run(name, npy_header(kNpyType<T>, shape), count, sizeof(T), [&](const File& file, Offset start) {
      elements.resize(count);
      return read_summed(file, start, std::as_writable_bytes(std::span(elements)));
    });
    return elements;
  }

  /// Checks the same, and keeps nothing.
  template <class T>
  void verify_run(const std::string& name, const NpyShape& shape, Offset count) const {
    read_run(name, npy_header(kNpyType<T>, shape), count, sizeof(T), [&](const File& file, Offset start) {
      return checksum_of(file, start, count * Offset{sizeof(T)});
    });
  }

  /// Nothing of it has been checked yet.
  [[nodiscard]] MappedFile map(const std::string& name) const;
  [[nodiscard]] const Contents& contents() const { return contents_; }
  /// The items' ids and counts, both sides' features, and a sequence model's weights.
  void read_catalogue(Model& model) const;

  /// Checks the files that the manifest lists and nothing has read.
  void verify_rest() const;
  /// After the ranks together found damage: has each check all files alone, and throws for the first that
  /// finds a fault. It is Damaged only if that is rank 0.
  void find_the_fault() const;
  /// A file that is no part of the model, as rank 0 has it, or nothing.
  [[nodiscard]] std::string companion(const std::string& name) const;

 private:
  /// Reads this rank's bytes, which start at the offset, and returns their checksum.
  using ReadPart = std::function<Checksum(const File&, Offset)>;

  FolderReader(Communicator& ranks, const FolderReader& other);
  /// Runs `step` on every rank, with a reader for which that rank is the only one.
  void alone(const std::function<void(const FolderReader&)>& step) const;
  /// collectively(), for a step that touches files.
  void reading(const std::function<void()>& step) const;
  void check_is_there(const std::string& name, std::optional<std::uint64_t> bytes) const;
  [[nodiscard]] File open(const std::string& name) const;
  void read_run(const std::string& name, const std::string& header, Offset count, Offset element_bytes,
                const ReadPart& read_part) const;

  static Offset cells_of(const NpyShape& shape);

  Communicator& ranks_;
  std::filesystem::path folder_;
  Contents contents_;
  std::shared_ptr<std::set<std::string>> read_ = std::make_shared<std::set<std::string>>();
};

/// When the bytes that a reader takes are compared with the manifest.
enum class Checked : std::uint8_t { kAtOnce, kWhenUsed };

/// Calls read(place of the folder) until a call has seen one model alone. Every rank calls it.
void read_steadily(Communicator& ranks, const std::filesystem::path& folder, Checked checked,
                   const std::function<void(const std::filesystem::path&)>& read);

}  // namespace halfstep

#pragma once

#include <memory>
#include <span>

#include "base/fail.hpp"
#include "io/mapped_file.hpp"
#include "io/npy.hpp"

namespace halfstep {

/// An array of a model, in memory or in a mapped .npy file. What its calls return has been checked, and they
/// throw Damaged where it is not what was saved.
template <class T>
class StoredArray {
 public:
  StoredArray() = default;
  /// The elements must outlive it.
  explicit StoredArray(std::span<const T> elements) : elements_(elements) {}
  StoredArray(MappedFile file, const NpyShape& shape) : file_(std::make_shared<MappedFile>(std::move(file))) {
    const std::string header = npy_header(kNpyType<T>, shape);
    const std::span<const std::byte> bytes = file_->bytes();
    if (!std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).starts_with(header))
      damaged("its header does not fit the model");
    start_ = std::ssize(header);
    elements_ = {reinterpret_cast<const T*>(bytes.data() + start_), (bytes.size() - start_) / sizeof(T)};
    if (size() != shape[0] * (shape.size() > 1 ? shape[1] : 1)) damaged("its size does not fit the model");
  }

  [[nodiscard]] Offset size() const { return std::ssize(elements_); }
  [[nodiscard]] bool mapped() const { return file_ != nullptr; }

  [[nodiscard]] std::span<const T> part(Offset begin, Offset end) const {
    if (file_) {
      if (begin < 0 || end < begin || end > size()) damaged("the model points outside it");
      file_->check(start_ + begin * Offset{sizeof(T)}, start_ + end * Offset{sizeof(T)});
    }
    return elements_.subspan(begin, end - begin);
  }
  [[nodiscard]] T operator[](Offset i) const { return part(i, i + 1)[0]; }
  [[nodiscard]] std::span<const T> all() const { return part(0, size()); }
  /// All of it, for a caller who has asked for each part that it will read.
  [[nodiscard]] std::span<const T> unchecked() const { return elements_; }

  [[noreturn]] void damaged(const char* why) const {
    throw Damaged(fmt::format("{} is damaged: {}", file_->path().string(), why));
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  Offset start_ = 0;
  std::span<const T> elements_;
};

}  // namespace halfstep

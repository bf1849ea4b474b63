#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "halfstep/array.hpp"

namespace halfstep {

/// Runs of bytes that start `pitch` bytes apart.
struct Pitched {
  void* data;
  std::size_t pitch;
};

/// The memory of a back end's device. Copies are ordered with the back end's operations, and the host side
/// of a copy is free for use when the call returns.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  virtual void zero(void* device, std::size_t bytes) = 0;

  /// Between host and device in either direction. The host's side is in use until wait() returns.
  virtual void copy_rows(Pitched to, Pitched from, std::size_t row_bytes, std::size_t rows) = 0;
  virtual void wait() = 0;
  /// Host memory that copy_rows() does not wait for.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;

  /// What could still be allocated.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// The most that Buffers have held at once.
  [[nodiscard]] std::size_t peak_bytes() const { return peak_; }

  [[nodiscard]] std::size_t allocations() const { return allocations_; }

 private:
  template <class T>
  friend class Buffer;

  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* device) noexcept = 0;

  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::size_t allocations_ = 0;
};

/// Owns an array in a Memory, which must outlive it. New elements are unset.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Memory& memory, std::size_t size)
      : memory_(&memory),
        data_(size > 0 ? static_cast<T*>(memory.allocate(size * sizeof(T))) : nullptr),
        size_(size) {
    memory.held_ += bytes();
    ++memory.allocations_;
    memory.peak_ = std::max(memory.peak_, memory.held_);
  }
  Buffer(Memory& memory, std::span<const T> host) : Buffer(memory, host.size()) { upload(host); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (data_ == nullptr) return;
    memory_->held_ -= bytes();
    memory_->release(data_);
  }

  /// Null if the buffer is empty.
  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void zero() {
    if (size_ > 0) memory_->zero(data_, bytes());
  }
  void upload(std::span<const T> host) {
    if (!host.empty()) memory_->upload(data_, host.data(), host.size_bytes());
  }
  [[nodiscard]] Array<T> download() const {
    Array<T> host(size_);
    if (size_ > 0) memory_->download(host.data(), data_, bytes());
    return host;
  }

  /// For scratch space: makes room for `size` elements,
  /// and keeps the contents only if there was room already.
  T* reserve(Memory& memory, std::size_t size) {
    if (size > size_) {
      *this = {};
      *this = Buffer(memory, size);
    }
    return data_;
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  Memory* memory_ = nullptr;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace halfstep

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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

/// Where an array lives. A GPU's kernels reach the host's arrays too, at the speed of the link, since those
/// are pinned.
enum class Home : std::uint8_t { kDevice, kHost };

/// Copies between arrays of either home, in order with each other and beside the back end's operations.
class CopyQueue {
 public:
  CopyQueue() = default;
  CopyQueue(const CopyQueue&) = delete;
  CopyQueue& operator=(const CopyQueue&) = delete;
  /// Waits for its copies.
  virtual ~CopyQueue() = default;

  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// As Memory::upload(), to an array on the device.
  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  /// Later copies wait for the back end's operations so far.
  virtual void follow_device() = 0;
  /// The back end's later operations wait for the copies so far.
  virtual void lead_device() = 0;
};

/// The memory of a back end's device, and the host's that it can reach. Copies are ordered with the back
/// end's operations, and the host side of a copy is free for use when the call returns.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  virtual void zero(void* device, std::size_t bytes) = 0;
  /// Between arrays of either home.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual std::unique_ptr<CopyQueue> make_copy_queue() = 0;

  /// Between host and device in either direction. The host's side is in use until wait() returns.
  virtual void copy_rows(Pitched to, Pitched from, std::size_t row_bytes, std::size_t rows) = 0;
  virtual void wait() = 0;
  /// Host memory that copy_rows() does not wait for.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;

  /// What could still be allocated.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// Buffers never hold more than this on the device: one that would is put on the host instead.
  void limit_to(std::size_t bytes) { limit_ = bytes; }
  /// What further Buffers could hold on the device.
  [[nodiscard]] std::size_t room() const { return std::min(free_bytes(), limit_ - std::min(held_, limit_)); }
  /// The most that Buffers have held on the device at once.
  [[nodiscard]] std::size_t peak_bytes() const { return peak_; }

  [[nodiscard]] std::size_t allocations() const { return allocations_; }

 private:
  template <class T>
  friend class Buffer;

  virtual void* allocate(std::size_t bytes, Home home) = 0;
  virtual void release(void* data, Home home) noexcept = 0;

  std::size_t limit_ = SIZE_MAX;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::size_t allocations_ = 0;
};

/// Owns an array in a Memory, which must outlive it. New elements are unset.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Memory& memory, std::size_t size, Home wanted = Home::kDevice)
      : memory_(&memory), size_(size), home_(memory.held_ + bytes() > memory.limit_ ? Home::kHost : wanted) {
    if (size > 0) data_ = static_cast<T*>(memory.allocate(bytes(), home_));
    memory.held_ += device_bytes();
    ++memory.allocations_;
    memory.peak_ = std::max(memory.peak_, memory.held_);
  }
  Buffer(Memory& memory, std::span<const T> host, Home wanted = Home::kDevice)
      : Buffer(memory, host.size(), wanted) {
    upload(host);
  }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (data_ == nullptr) return;
    memory_->held_ -= device_bytes();
    memory_->release(data_, home_);
  }

  /// Null if the buffer is empty.
  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }
  [[nodiscard]] Home home() const { return home_; }

  void move_to(Home wanted) {
    if (wanted == home_ || size_ == 0) return;
    Buffer moved(*memory_, size_, wanted);
    memory_->copy(moved.data_, data_, bytes());
    swap(moved);
  }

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
  [[nodiscard]] std::size_t device_bytes() const { return home_ == Home::kDevice ? bytes() : 0; }

  void swap(Buffer& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(home_, other.home_);
  }

  Memory* memory_ = nullptr;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  Home home_ = Home::kDevice;
};

}  // namespace halfstep

#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm {

/// A back end's memory, and its workspace: a stack of blocks that are kept for reuse, so that
/// repeating an operation allocates nothing and gives it the same addresses.
class Memory {
 public:
  explicit Memory(std::size_t stack_count = 1) : stacks_(stack_count) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  /// Uninitialised, and aligned to at least 64 bytes.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Host memory that the device's kernels can reach too, though slowly.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;
  /// What could still be allocated on a device. The host gives the largest size_t.
  virtual std::size_t free_bytes() const = 0;
  virtual void upload(void* destination, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* source, std::size_t bytes) = 0;
  virtual bool is_host() const = 0;
  /// Whether kernels may use a caller's pointer. It never waits for queued work.
  virtual bool can_reach(const void* pointer) const = 0;

  /// Sets memory aside for the workspace to grow into.
  void reserve_workspace(std::size_t bytes) { reserve_ = {allocate(bytes), bytes}; }

  void* push_workspace(std::size_t bytes) {
    Stack& stack = stacks_[own_stack()];
    if (stack.depth == stack.blocks.size()) stack.blocks.emplace_back();
    Block& block = stack.blocks[stack.depth];
    if (!block.memory || block.bytes < bytes) {
      const std::lock_guard lock(growing_);
      const Block larger = new_block(std::max(bytes, block.bytes + block.bytes / 2));
      if (is_host()) {
        workspace_bytes_ -= block.bytes;
      } else {
        outgrown_.push_back(block.memory);  // A recorded graph may still point into it.
      }
      block = larger;
      workspace_bytes_ += larger.bytes;
    }
    ++stack.depth;
    return block.memory.get();
  }
  void pop_workspace() { --stacks_[own_stack()].depth; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }

  template <class T>
  std::vector<std::remove_const_t<T>> to_host(T* source, Index count) {
    std::vector<std::remove_const_t<T>> host(static_cast<std::size_t>(count));
    download(host.data(), source, host.size() * sizeof(T));
    return host;
  }
  /// For a view with no gaps between its rows.
  Matrix to_host(MatrixView<const double> source) {
    Matrix host(source.rows, source.cols);
    download(host.values.data(), source.data, host.values.size() * sizeof(double));
    return host;
  }
  template <class T>
  void from_host(T* destination, const std::vector<T>& host) {
    upload(destination, host.data(), host.size() * sizeof(T));
  }

 protected:
  /// Strands that run at once need a stack each.
  virtual std::size_t own_stack() const { return 0; }

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
  };
  struct alignas(64) Stack {
    std::vector<Block> blocks;
    std::size_t depth = 0;
  };

  Block new_block(std::size_t least_bytes) {
    constexpr std::size_t kGrain = 256;  // cudaMalloc's alignment.
    const std::size_t bytes =
        (std::max<std::size_t>(least_bytes, 1) + kGrain - 1) / kGrain * kGrain;
    if (bytes > reserve_.bytes) return {allocate(bytes), bytes};
    Block taken{reserve_.memory, bytes};
    reserve_ = {{taken.memory, static_cast<char*>(taken.memory.get()) + bytes},
                reserve_.bytes - bytes};
    return taken;
  }

  Block reserve_;
  std::vector<Stack> stacks_;
  std::mutex growing_;
  std::vector<std::shared_ptr<void>> outgrown_;
  std::size_t workspace_bytes_ = 0;
};

enum class Place { device, pinned };

/// An uninitialised matrix that owns its memory.
template <class T = double>
class Buffer : public MatrixView<T> {
 public:
  Buffer(Memory& memory, Index row_count, Index col_count, Place place = Place::device)
      : MatrixView<T>(nullptr, row_count, col_count) {
    const std::size_t bytes = static_cast<std::size_t>(row_count * col_count) * sizeof(T);
    memory_ = place == Place::device ? memory.allocate(bytes) : memory.allocate_pinned(bytes);
    this->data = static_cast<T*>(memory_.get());
  }
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

 private:
  std::shared_ptr<void> memory_;
};

template <class T>
Buffer<T> to_device(Memory& memory, MatrixView<const T> host) {
  Buffer<T> buffer(memory, host.rows, host.cols);
  const Index run = host.stride == host.cols ? host.rows : 1;
  for (Index i = 0; i < host.rows; i += run)
    memory.upload(buffer.row(i), host.row(i), run * host.cols * sizeof(T));
  return buffer;
}

template <class T>
Buffer<T> to_device(Memory& memory, const std::vector<T>& host) {
  return to_device(memory, MatrixView<const T>(host.data(), 1, std::ssize(host)));
}

/// An uninitialised matrix in the workspace. Lifetimes must nest, as those of locals do.
template <class T = double>
class Scratch : public MatrixView<T> {
 public:
  Scratch(Memory& memory, Index row_count, Index col_count, Index row_stride)
      : MatrixView<T>(static_cast<T*>(memory.push_workspace(
                          static_cast<std::size_t>(row_count * row_stride) * sizeof(T))),
                      row_count, col_count, row_stride),
        memory_(memory) {}
  Scratch(Memory& memory, Index row_count, Index col_count)
      : Scratch(memory, row_count, col_count, col_count) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { memory_.pop_workspace(); }

 private:
  Memory& memory_;
};

}  // namespace gplvm

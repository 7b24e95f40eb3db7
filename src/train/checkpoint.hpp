// The checkpoint file of docs/model-format.md. Only the leading worker touches it, and per-row
// arrays pass through it a block at a time, in the order of the whole table.
#pragma once

#include <filesystem>
#include <functional>

#include "model/shard.hpp"
#include "model/state.hpp"
#include "train/fingerprint.hpp"

namespace gplvm {

using VisitState = std::function<void(StateVisitor&)>;

class CheckpointFile {
 public:
  CheckpointFile(std::filesystem::path path, Fingerprint fingerprint, Memory& memory);

  /// Throws FileError if the file is damaged, or is from other data or options.
  void verify() const;
  /// Replaces the file atomically.
  void save(const Shard& shard, const VisitState& visit) const;
  /// After verify. `visit` may stop short of the end of what was saved.
  void load(const Shard& shard, const VisitState& visit) const;

 private:
  std::filesystem::path path_;
  Fingerprint fingerprint_;
  Memory& memory_;
};

}  // namespace gplvm

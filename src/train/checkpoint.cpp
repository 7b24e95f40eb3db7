#include "train/checkpoint.hpp"

#include <zlib.h>

#include <bit>
#include <optional>
#include <utility>

#include "io/atomic_file.hpp"
#include "io/npy.hpp"

namespace gplvm {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "gplvm checkpoint\n";
using Checksum = std::uint32_t;

Checksum extend(Checksum checksum, std::string_view bytes) {
  // Given a null pointer, as an empty array has, zlib would start afresh.
  if (bytes.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string header_of(const Fingerprint& fingerprint) {
  std::string text(kMagic);
  for (const auto& [name, value] : fingerprint) text += fmt::format("{} {}\n", name, value);
  return text + '\n';
}

std::string title_of(const std::string& name, Index rows, Index cols) {
  return fmt::format("{} {} {}\n", name, rows, cols);
}

class Saver final : public StateVisitor {
 public:
  Saver(const std::filesystem::path& path, Memory& memory, const Shard& shard)
      : memory_(memory), shard_(shard) {
    if (shard.leads()) file_.emplace(path);
  }

  void shared(const std::string& name, View array) override {
    if (!file_) return;
    write(title_of(name, array.rows, array.cols));
    write(memory_.to_host(array).values);
  }
  void per_row(const std::string& name, View array) override {
    write(title_of(name, shard_.all_rows(), array.cols));
    shard_.for_each_block(array.cols, [&](Index first, Index count) {
      write(shard_.gather(memory_, array, first, count).values);
    });
  }
  void on_host(const std::string& name, std::span<double> values) override {
    write(title_of(name, 1, std::ssize(values)));
    write(values);
  }

  void write(std::string_view bytes) {
    if (!file_) return;
    checksum_ = extend(checksum_, bytes);
    file_->write(bytes);
  }
  void commit() {
    if (!file_) return;
    file_->write(io::bytes_of(&checksum_, 1));
    file_->commit();
  }

 private:
  void write(std::span<const double> values) { write(io::bytes_of(values.data(), values.size())); }

  Memory& memory_;
  const Shard& shard_;
  std::optional<io::AtomicFile> file_;
  Checksum checksum_ = 0;
};

class Loader final : public StateVisitor {
 public:
  Loader(const std::filesystem::path& path, Memory& memory, const Shard& shard)
      : name_(path.string()), memory_(memory), shard_(shard) {
    if (shard.leads()) unread_ = file_.emplace(path).bytes();
  }

  void shared(const std::string& name, View array) override {
    expect(title_of(name, array.rows, array.cols));
    std::vector<double> values(array.size());
    read(values);
    memory_.from_host(array.data, values);
  }
  void per_row(const std::string& name, View array) override {
    expect(title_of(name, shard_.all_rows(), array.cols));
    shard_.for_each_block(array.cols, [&](Index first, Index count) {
      Matrix block(count, array.cols);
      read(block.values);
      const Shard::Overlap part = shard_.overlap(first, count);
      memory_.upload(array.row(part.own_first), block.view().row(part.offset),
                     part.count * array.cols * sizeof(double));
    });
  }
  void on_host(const std::string& name, std::span<double> values) override {
    expect(title_of(name, 1, std::ssize(values)));
    read(values);
  }

  void expect(const std::string& text) {
    if (file_ && take(text.size()) != text) {
      io::fail(name_, "does not hold this fit's state: it lacks \"{}\"",
               text.substr(0, text.find('\n')));
    }
  }

 private:
  std::string_view take(std::size_t bytes) {
    if (bytes > unread_.size()) io::fail(name_, "does not hold this fit's state: it ends too soon");
    return std::exchange(unread_, unread_.substr(bytes)).substr(0, bytes);
  }
  void read(std::span<double> values) {
    if (file_)
      take(values.size_bytes()).copy(reinterpret_cast<char*>(values.data()), values.size_bytes());
    shard_.follow_leader(values);
  }

  std::string name_;
  Memory& memory_;
  const Shard& shard_;
  std::optional<io::MappedFile> file_;
  std::string_view unread_;
};

}  // namespace

CheckpointFile::CheckpointFile(std::filesystem::path path, Fingerprint fingerprint, Memory& memory)
    : path_(std::move(path)), fingerprint_(std::move(fingerprint)), memory_(memory) {}

void CheckpointFile::verify() const {
  const io::MappedFile file(path_);
  if (!file.bytes().starts_with(kMagic)) io::fail(path_, "not a gplvm checkpoint");
  std::string_view rest = file.bytes().substr(0, file.bytes().size() - sizeof(Checksum));
  const Checksum checksum = extend(0, rest);
  if (!file.bytes().ends_with(io::bytes_of(&checksum, 1))) {
    io::fail(path_, "the checkpoint is truncated or corrupt; delete it to start again");
  }
  for (const auto& [name, value] : fingerprint_) {
    rest.remove_prefix(rest.find('\n') + 1);
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line == fmt::format("{} {}", name, value)) continue;
    io::fail(path_,
             "the checkpoint is from a fit with {}, but this one has {} {}; resume with the same "
             "data and options, or delete it to start again",
             line, name, value);
  }
}

void CheckpointFile::save(const Shard& shard, const VisitState& visit) const {
  Saver saver(path_, memory_, shard);
  saver.write(header_of(fingerprint_));
  visit(saver);
  saver.commit();
}

void CheckpointFile::load(const Shard& shard, const VisitState& visit) const {
  Loader loader(path_, memory_, shard);
  loader.expect(header_of(fingerprint_));
  visit(loader);
}

}  // namespace gplvm

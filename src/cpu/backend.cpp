#include "cpu/backend.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <limits>
#include <new>

#include "cpu/factorize.hpp"
#include "cpu/kernels.hpp"
#include "cpu/lapack_matrix.hpp"
#include "formulas/permutation.hpp"

namespace gplvm {
namespace {

using cpu::LapackMatrix;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

thread_local Index running_strand = -1;

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : Backend(threads), whole_team_{*this, threads} {}

  std::string description() const override {
    return fmt::format("{}, {} thread{}", cpu::instruction_set(), team().threads,
                       team().threads == 1 ? "" : "s");
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    // Whole pages keep the kernels' speed independent of what else the host program's heap holds.
    const std::align_val_t alignment{bytes < 4096 ? 64U : 4096U};
    void* memory = ::operator new(bytes, alignment);
    // Only a hint. It spares a large array most of its page faults and TLB misses.
    if (bytes >= std::size_t{32} << 20) madvise(memory, bytes, MADV_HUGEPAGE);
    return {memory, [alignment](void* own) { ::operator delete(own, alignment); }};
  }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override { return allocate(bytes); }
  std::size_t free_bytes() const override { return std::numeric_limits<std::size_t>::max(); }
  void upload(void* destination, const void* host, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(destination, host, bytes);
  }
  void download(void* host, const void* source, std::size_t bytes) override {
    upload(host, source, bytes);
  }
  bool is_host() const override { return true; }
  bool can_reach(const void* pointer) const override { return host_can_read(pointer); }
  void synchronize() override {}
  std::function<void()> milestone() override {
    return [] {};
  }

  Index chunk_rows(Index width) const override {
    constexpr Index kValuesPerThread = 65536;  // About half of a core's second cache.
    constexpr Index kMostValues = Index{1} << 27;
    const Index tiles =
        team().threads * std::clamp<Index>(kValuesPerThread / (width * kRowPadding), 1, 8);
    return kRowPadding * std::clamp<Index>(kMostValues / (width * kRowPadding), 1, tiles);
  }

  Index strands_for(Index rows, Index private_values) const override {
    constexpr Index kLeastRows = 100;              // With fewer, most of a tile is padding.
    constexpr Index kMostPrivateValues = 1 << 17;  // Beyond this, single operations are long.
    const Index threads = team().threads;
    return rows >= kLeastRows * threads && private_values <= kMostPrivateValues ? threads : 1;
  }
  void run_strands(Index count, const std::function<void(Index)>& work) override {
    if (count == 1) return work(0);
    std::vector<std::exception_ptr> errors(count);
    whole_team_.run(count, [&](Index strand) {
      running_strand = strand;
      try {
        work(strand);
      } catch (...) {
        errors[strand] = std::current_exception();
      }
      running_strand = -1;
    });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  void run(Index rows, Index cols, AnyFormula formula) override {
    std::visit([&](const auto* entry) { cpu::apply_formula(team(), rows, cols, *entry); }, formula);
  }
  void run(const FeatureKernel& kernel) override { cpu::run_feature_kernel(team(), kernel); }
  void run(const PairKernel& kernel) override { cpu::run_pair_kernel(team(), kernel); }
  void run(const SparseKernel& kernel) override { cpu::run_sparse_kernel(team(), kernel); }
  void multiply(const Product& product) override { cpu::multiply(team(), product); }

  void cholesky(View matrix) override {
    const bool factorized = cpu::factorize(team(), matrix);
    copy(matrix, matrix, Part::lower, factorized ? 1 : kNan);
  }

  void invert_lower(ConstView factor, View inverse) override {
    if (!cpu::invert_factor(team(), factor, inverse)) fill(inverse, kNan);
  }

  void invert_each(View matrices, double* log_determinants) override {
    const Index size = matrices.rows;
    const Index count = matrices.cols / size;
    const Index parts = team().parts_for(count, count * size * size * size);
    team().run(parts, [&](Index part) {
      for (Index g = part; g < count; g += parts) {
        const View matrix = matrices.col_range(g * size, size);
        LapackMatrix call(matrix, parts == 1 ? team().threads : 1);
        LAPACK_dpotrf("U", &call.size, matrix.data, &call.stride, &call.info);
        double total = 0;
        for (Index i = 0; i < size; ++i) total += 2 * std::log(matrix(i, i));
        if (call.info == 0) LAPACK_dpotri("U", &call.size, matrix.data, &call.stride, &call.info);
        log_determinants[g] = call.info == 0 ? total : kNan;
      }
    });
  }

  void eigen(View matrix, double* eigenvalues) override {
    LapackMatrix call(matrix, team().threads);
    // The least workspace that dsyevd documents, plus room for its blocked reduction.
    const lapack_int work_size = 1 + 70 * call.size + 2 * call.size * call.size;
    const lapack_int index_size = 3 + 5 * call.size;
    const Scratch work(*this, 1, work_size);
    const Scratch<lapack_int> indices(*this, 1, index_size);
    // Some LAPACK builds print an error, or stop, on a NaN.
    bool finite = true;
    for (Index i = 0; i < matrix.rows; ++i) {
      finite = finite && std::all_of(matrix.row(i), matrix.row(i) + i + 1,
                                     [](double value) { return std::isfinite(value); });
    }
    if (finite) {
      LAPACK_dsyevd("V", "U", &call.size, matrix.data, &call.stride, eigenvalues, work.data,
                    &work_size, indices.data, &index_size, &call.info);
    }
    if (!finite || call.info != 0) {
      fill(matrix, kNan);
      fill(View(eigenvalues, 1, matrix.rows), kNan);
    }
  }

  void shuffle(Index* order, Index count, std::uint64_t seed) override {
    const EpochOrder permutation(count, seed);
    const Index parts = team().parts_for(count, 100 * count);
    team().run(parts, [&](Index part) {
      const cpu::Span places = cpu::share(count, part, parts);
      for (Index place = places.begin; place < places.end; ++place)
        order[place] = permutation(place);
    });
  }

  std::function<void()> repeatable(std::function<void()> step) override { return step; }

 private:
  std::size_t own_stack() const override { return std::max<Index>(running_strand, 0); }
  cpu::Team team() const {
    return {whole_team_.memory, running_strand < 0 ? whole_team_.threads : 1};
  }

  cpu::Team whole_team_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads > 0 ? threads : omp_get_max_threads());
}

}  // namespace gplvm

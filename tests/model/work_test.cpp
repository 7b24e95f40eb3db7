// How work and memory grow with the table, counted rather than timed.
#include <gtest/gtest.h>

#include "cpu/backend.hpp"
#include "gplvm/predict.hpp"
#include "model/small_problem.hpp"
#include "train/svi.hpp"

namespace gplvm::testing {
namespace {

/// The CPU's back end, with a count of what is asked of it.
class Counting final : public Backend {
 public:
  Index cells = 0;
  Index factorisations = 0;

  void run(Index rows, Index cols, AnyFormula formula) override {
    cells += rows * cols;
    cpu_->run(rows, cols, formula);
  }
  void multiply(const Product& product) override {
    cells += product.out.size() * product.left.cols();
    cpu_->multiply(product);
  }
  void shuffle(Index* order, Index count, std::uint64_t seed) override {
    cells += count;
    cpu_->shuffle(order, count, seed);
  }
  void cholesky(View matrix) override {
    ++factorisations;
    cpu_->cholesky(matrix);
  }
  void invert_each(View matrices, double* log_determinants) override {
    factorisations += matrices.cols / matrices.rows;
    cpu_->invert_each(matrices, log_determinants);
  }
  void eigen(View matrix, double* eigenvalues) override {
    ++factorisations;
    cpu_->eigen(matrix, eigenvalues);
  }

  void run(const FeatureKernel& kernel) override { cpu_->run(kernel); }
  void run(const PairKernel& kernel) override { cpu_->run(kernel); }
  void run(const SparseKernel& kernel) override { cpu_->run(kernel); }
  void invert_lower(ConstView factor, View inverse) override {
    cpu_->invert_lower(factor, inverse);
  }
  std::function<void()> repeatable(std::function<void()> step) override { return step; }
  std::function<void()> milestone() override { return cpu_->milestone(); }
  void synchronize() override {}
  std::string description() const override { return "counting"; }
  Index chunk_rows(Index width) const override { return cpu_->chunk_rows(width); }
  std::shared_ptr<void> allocate(std::size_t bytes) override { return cpu_->allocate(bytes); }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override { return allocate(bytes); }
  std::size_t free_bytes() const override { return cpu_->free_bytes(); }
  void upload(void* to, const void* from, std::size_t bytes) override {
    cpu_->upload(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    cpu_->download(to, from, bytes);
  }
  bool is_host() const override { return true; }
  bool can_reach(const void*) const override { return true; }

 private:
  std::unique_ptr<Backend> cpu_ = make_cpu_backend(1);
};

Matrix table(Index rows, Index columns) {
  Random random(3);
  return draw(random, rows, columns, -1, 1);
}

class Growth : public ::testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  }
};

TEST_F(Growth, AnSviStepDoesTheSameWorkAtAnyNumberOfRows) {
  const auto cells_of = [](Index rows, Index steps) {
    Counting backend;
    const Matrix y = table(rows, 3);
    OnDevice on(arbitrary_model(rows, 3, 2, 6, 1), y.view(), {}, backend);
    const FitOptions options{.batch_size = 128, .max_steps = steps};
    Monitor monitor{options};
    train_svi(on.bound, on.parameters,
              to_device(backend, std::vector(on.layout.global_count(), 1.0)), monitor);
    return backend.cells;
  };
  const Index small = cells_of(1000, 6) - cells_of(1000, 2);
  EXPECT_GT(small, 4 * 128);
  EXPECT_EQ(cells_of(1'000'000, 6) - cells_of(1'000'000, 2), small);
}

TEST_F(Growth, CompleteColumnsShareTheirFactorisations) {
  const auto factorisations_of = [](Index columns) {
    Counting backend;
    const Matrix y = table(20, columns);
    OnDevice(arbitrary_model(20, columns, 2, 6, 1), y.view(), {}, backend).collapsed_gradient();
    return backend.factorisations;
  };
  EXPECT_EQ(factorisations_of(1), 2);  // The prior's and the posterior's.
  EXPECT_EQ(factorisations_of(1000), 2);
}

TEST_F(Growth, TheBoundAndTransformTakeNoMoreWorkspaceForMoreRows) {
  const auto workspace_of = [](Index rows) {
    const Matrix y = table(rows, 100);
    const Model model =
        fit(y.view(), {.latent_dim = 2, .inducing = 8, .max_steps = 1, .device = Device::cpu()})
            .model;
    Context context(Device::cpu(), {.threads = 1});
    collapsed_bound(context, model, y.view());
    transform(context, model, y.view());
    return context.workspace_bytes();
  };
  const Index rows = 20 * Counting().chunk_rows(100);  // More than one block of transform's search.
  EXPECT_EQ(workspace_of(2 * rows), workspace_of(rows));
}

}  // namespace
}  // namespace gplvm::testing

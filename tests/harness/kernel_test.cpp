// Correct kernels give the right answer in the harness, and each kind of broken kernel is caught.
#include "cuda/device.cuh"
#include "test_support.hpp"

namespace gplvm::harness {
namespace {

using namespace gplvm::cuda;

/// Launches kernel(out, arguments...) and gives the `size` values of out.
template <class Kernel, class... Arguments>
Doubles run(Kernel kernel, dim3 grid, unsigned threads, std::size_t size, Arguments... arguments) {
  const DeviceArray<double> out(size);
  launch_kernel(kernel, grid, threads, nullptr, out.data(), arguments...);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  return out.to_host();
}

struct Tile {
  double values[64];
};

__global__ void number_threads(double* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = block * blockDim.x + threadIdx.x;
  out[thread] = thread;
}

TEST(Kernel, EveryThreadRuns) {
  for (const unsigned threads : {1U, 33U, 1024U}) {
    const Doubles out = run(number_threads, dim3(2, 3, 4), threads, 24 * threads);
    for (std::size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], i);
  }
}

enum class Barrier { none, warp, block };

__global__ void read_partner(double* out, unsigned mask, Barrier barrier) {
  Tile& tile = shared_storage<Tile>();
  tile.values[threadIdx.x] = threadIdx.x;
  if (barrier == Barrier::warp) sync_warp();
  if (barrier == Barrier::block) sync_block();
  out[threadIdx.x] = tile.values[threadIdx.x ^ mask];
}

TEST(Kernel, BarriersOrderSharedMemory) {
  EXPECT_EQ(run(read_partner, 1, 64, 64, 32U, Barrier::block)[1], 33);
  EXPECT_EQ(run(read_partner, 1, 64, 64, 1U, Barrier::warp)[34], 35);
}

TEST(KernelDeathTest, RemovedBlockBarrier) {
  EXPECT_DEATH(run(read_partner, 1, 64, 64, 32U, Barrier::none), "race in .*read_partner");
  EXPECT_DEATH(run(read_partner, 1, 64, 64, 32U, Barrier::warp), "race in .*read_partner");
}

TEST(KernelDeathTest, RemovedWarpBarrier) {
  EXPECT_DEATH(run(read_partner, 1, 32, 32, 1U, Barrier::none), "race in .*read_partner");
}

__global__ void rely_on_shuffle(double* out, bool pass_on, bool barrier) {
  Tile& tile = shared_storage<Tile>();
  tile.values[threadIdx.x] = threadIdx.x;
  shuffle(0, 0);
  if (barrier) sync_warp();
  const double partner = tile.values[threadIdx.x ^ 1];
  out[threadIdx.x] = pass_on ? shuffle_xor(partner, 2) : partner;
}

TEST(KernelDeathTest, AShuffleIsNotABarrier) {
  EXPECT_EQ(run(rely_on_shuffle, 1, 32, 32, true, true)[0], 3);
  EXPECT_DEATH(run(rely_on_shuffle, 1, 32, 32, false, false), "race in .*rely_on_shuffle");
  EXPECT_DEATH(run(rely_on_shuffle, 1, 32, 32, true, false), "race in .*gives to shuffle at");
}

__global__ void pass_round(double* out, int rounds) {
  double value = threadIdx.x;
  for (int i = 0; i < rounds; ++i) value = shuffle(value, static_cast<int>(threadIdx.x) + 1);
  out[threadIdx.x] = value;
}

TEST(Kernel, ShufflesWorkBeyondTheEndOfTheRecord) {
  EXPECT_EQ(run(pass_round, 1, 32, 32, 32 * 4200 + 5)[1], 6);
}

__global__ void write_block_index(double* out, int at) { out[at] = blockIdx.x; }

TEST(KernelDeathTest, RaceBetweenBlocks) {
  EXPECT_DEATH(run(write_block_index, 2, 1, 20000, 19999),
               "race in .*write_block_index.*byte 15999");
}

__global__ void add_in_turn(double* out, unsigned second_thread, bool barrier) {
  if (threadIdx.x == 0) add_without_waiting(out, 1.0);
  if (barrier) sync_warp();
  if (threadIdx.x == second_thread) add_without_waiting(out, 2.0);
}

TEST(KernelDeathTest, UnorderedAdditions) {
  const DeviceArray<double> out(Doubles{4});
  launch_kernel(add_in_turn, 1, 64, nullptr, out.data(), 0U, false);
  launch_kernel(add_in_turn, 1, 64, nullptr, out.data(), 31U, true);
  EXPECT_EQ(out.to_host()[0], 10);  // Although each launch ran twice.
  EXPECT_DEATH(run(add_in_turn, 1, 64, 1, 31U, false), "two lanes add");
  EXPECT_DEATH(run(add_in_turn, 1, 64, 1, 32U, true), "two warps add");
}

__global__ void read_global(double* out, int at) { out[0] = out[at]; }
__global__ void read_shared(double* out, int at) {
  const double* values = shared_storage<Tile>().values;
  out[0] = values[at];
}
__global__ void read_pair(double* out, int at) {
  const double2 pair = *reinterpret_cast<double2*>(out + at);
  out[0] = pair.x + pair.y;
}

TEST(KernelDeathTest, OutOfBoundsRead) {
  EXPECT_DEATH(run(read_global, 1, 1, 5, 5), "use-after-poison");
  EXPECT_DEATH(run(read_global, 1, 1, 8192, 8192), "use-after-poison");
  EXPECT_DEATH(run(read_global, 1, 1, 5, -1), "out of bounds at byte -8");
  EXPECT_DEATH(run(read_shared, 1, 1, 1, 64), "heap-buffer-overflow");
  EXPECT_DEATH(run(read_shared, 1, 1, 1, -1), "heap-buffer-overflow");
}

TEST(KernelDeathTest, MisalignedPair) {
  run(read_pair, 1, 1, 4, 2);
  EXPECT_DEATH(run(read_pair, 1, 1, 4, 1), "misaligned");
}

__global__ void only_first_block_writes(double* out) {
  Tile& tile = shared_storage<Tile>();
  if (blockIdx.x == 0) tile.values[0] = 1;
  out[blockIdx.x] = tile.values[0];
}

TEST(Kernel, UninitialisedMemoryIsNan) {
  const Doubles out = run(only_first_block_writes, 2, 1, 3);
  EXPECT_EQ(out[0], 1);
  EXPECT_TRUE(std::isnan(out[1])) << "shared memory";
  EXPECT_TRUE(std::isnan(out[2])) << "device memory";
}

__global__ void sum_lanes(double* out, unsigned active, bool barrier) {
  if (threadIdx.x >= active) return;
  double sum = threadIdx.x;
  for (int mask = 16; mask > 0; mask /= 2) sum += shuffle_xor(sum, mask);
  if (barrier) sync_block();
  out[threadIdx.x] = sum + shuffle(static_cast<float>(threadIdx.x), 3);
}

TEST(Kernel, ShufflesWorkWhileAWholeWarpHasLeft) {
  const Doubles out = run(sum_lanes, 1, 96, 64, 64U, false);
  EXPECT_EQ(out[5], 496 + 3);
  EXPECT_EQ(out[63], 1520 + 35);
}

__global__ void two_barriers(double*, unsigned split) {
  if (threadIdx.x < split) {
    sync_block();
  } else {
    sync_block();
  }
}

TEST(KernelDeathTest, DivergentCollective) {
  EXPECT_DEATH(run(sum_lanes, 1, 32, 32, 20U, false), "divergence in .*sum_lanes.*shuffle at");
  EXPECT_DEATH(run(sum_lanes, 1, 20, 32, 20U, false), "needs 32 lanes");
  EXPECT_DEATH(run(sum_lanes, 1, 64, 32, 32U, true), "other warps reached sync_block");
  EXPECT_DEATH(run(two_barriers, 1, 32, 1, 7U), "other lanes of its warp reached sync_block");
}

template <std::size_t Bytes>
__global__ void take_parameter(std::array<char, Bytes>) {}
template <std::size_t Bytes>
__global__ void take_shared(double*) {
  shared_storage<Tile>();
  shared_storage<std::array<char, Bytes - sizeof(Tile)>>();
}

template <std::size_t Bytes = 1>
cudaError_t try_launch(dim3 grid, unsigned threads) {
  launch_kernel(take_parameter<Bytes>, grid, threads, nullptr, std::array<char, Bytes>{});
  return cudaGetLastError();
}

TEST(KernelDeathTest, BrokenLaunchLimit) {
  EXPECT_EQ(try_launch(1, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch(1, 1025), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch(0, 32), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch(dim3(1, 65536), 32), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch<4097>(1, 1), cudaErrorInvalidValue);
  EXPECT_EQ(try_launch<4096>(1, 1), cudaSuccess);
  run(take_shared<49152>, 2, 1, 1);
  EXPECT_DEATH(run(take_shared<49153>, 1, 1, 1), "48 KiB");
}

// Small integers are exact in TF32. The float forms must drop the 2^-11 that `scale` adds.
double a_entry(int row, int k) { return (row * 7 + k * k * 3) % 23 - 11; }
double b_entry(int k, int col) { return (k * 5 + col * col * 2) % 19 - 9; }

template <class T>
__global__ void multiply(double* out, int depth) {
  const int g = static_cast<int>(threadIdx.x / 4), t = static_cast<int>(threadIdx.x % 4);
  const T scale = 1 + 0x1p-11;
  const auto a = [&](int i) {
    return scale * static_cast<T>(a_entry(g + 8 * (i % 2), t + 4 * (i / 2)));
  };
  const auto b = [&](int i) { return scale * static_cast<T>(b_entry(t + 4 * i, g)); };
  T c[4] = {1, 1, 1, 1};
  if (depth == 4) mma_k4(c, a(0), a(1), b(0));
  if (depth == 8) mma_k8(c, a(0), a(1), a(2), a(3), b(0), b(1));
  for (int i = 0; i < 4; ++i) out[(g + 8 * (i / 2)) * 8 + 2 * t + i % 2] = c[i];
}

TEST(Kernel, MmaMatchesAPlainProduct) {
  for (const int depth : {4, 8}) {
    const Doubles exact = run(multiply<double>, 1, 32, 128, depth);
    const Doubles tf32 = run(multiply<float>, 1, 32, 128, depth);
    for (int i = 0; i < 128; ++i) {
      double sum = 0;
      for (int k = 0; k < depth; ++k) sum += a_entry(i / 8, k) * b_entry(k, i % 8);
      ASSERT_EQ(exact[i], 1 + sum * (1 + 0x1p-11) * (1 + 0x1p-11));
      ASSERT_EQ(tf32[i], 1 + sum);
    }
  }
}

}  // namespace
}  // namespace gplvm::harness

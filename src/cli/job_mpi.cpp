// All of the project's MPI. A call that fails ends the job, which is MPI's default.
#include <fmt/core.h>
#include <mpi.h>

#include <cstdlib>
#include <exception>

#include "cli/job.hpp"

namespace gplvm::cli {
namespace {

// No exchange comes near the 2^31 values that a count can hold: large arrays pass in blocks.
void sum_over_ranks(std::span<double> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
}

Job join() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  Job job{{.sum = sum_over_ranks}};
  MPI_Comm_rank(MPI_COMM_WORLD, &job.workers.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.workers.count);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &job.local_rank);
  MPI_Comm_size(machine, &job.local_count);
  MPI_Comm_free(&machine);
  return job;
}

}  // namespace

int run_with_mpi(const JobWork& work) {
  const Job job = join();
  int status = EXIT_FAILURE;
  try {
    status = work(job);
  } catch (const std::exception& error) {
    fmt::print(stderr, "gplvm: rank {}: {}\n", job.workers.rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  // A launcher kills the job once any process exits with a failure, as one that caught a signal
  // does. So none leaves before the first has saved the model.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}

}  // namespace gplvm::cli

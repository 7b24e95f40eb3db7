// The processes that a launcher such as mpirun started together.
#pragma once

#include <functional>

#include "gplvm/workers.hpp"

namespace gplvm::cli {

struct Job {
  Workers workers;
  int local_rank = 0;  ///< This and the next are among the processes on this machine.
  int local_count = 1;
};

using JobWork = std::function<int(const Job&)>;

/// Gives work's exit status. If it throws in one of several processes, all end with its message.
int run_job(const JobWork& work);

/// For run_job, in a build with MPI.
int run_with_mpi(const JobWork& work);

}  // namespace gplvm::cli

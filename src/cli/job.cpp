#include "cli/job.hpp"

#include <cstdlib>
#include <string_view>

#include "gplvm/error.hpp"

namespace gplvm::cli {
namespace {

/// Starting MPI takes a good part of a second, which a plain run should not pay.
bool launched_with_others() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

}  // namespace

int run_job(const JobWork& work) {
  if (!launched_with_others()) return work({});
#ifdef GPLVM_MPI
  return run_with_mpi(work);
#else
  throw Error("this gplvm was built without MPI, so each process would fit the whole table alone");
#endif
}

}  // namespace gplvm::cli

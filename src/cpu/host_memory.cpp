#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "cpu/backend.hpp"

namespace gplvm {

// Reading such an address would end the process, so the operating system is asked to do it.
bool host_can_read(const void* pointer) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(pointer), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

}  // namespace gplvm

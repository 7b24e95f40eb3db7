#pragma once

#include <stdexcept>

#include "gplvm/export.hpp"

namespace gplvm {

/// Base of everything that the library throws, apart from std::bad_alloc.
class GPLVM_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong shape, option or value. The message names the argument.
class GPLVM_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read, understood or written. The message names the file and the place.
class GPLVM_API FileError : public Error {
 public:
  using Error::Error;
};

/// A device that is absent, out of memory or at fault.
class GPLVM_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// Valid input on which the arithmetic broke down, such as a matrix that will not factorise.
class GPLVM_API NumericalError : public Error {
 public:
  using Error::Error;
};

}  // namespace gplvm

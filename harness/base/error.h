#pragma once

// Every failure travels as an exception, up to the cell that it spoils or to main(). Its type says whose
// fault it is, since that decides the status and the exit code: the user's input, the machine, or the kernel.

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tracegate {

// Its message is written for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Bad usage or a bad input file, found before anything ran.
class InputError : public Error {
 public:
  using Error::Error;
};

// The kernel or machine lacks something. The message says what would bring it.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// The kernel itself lacks it, so no package or privilege would help.
class KernelLacks : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

// A failed system call.
class SystemError : public Error {
 public:
  explicit SystemError(std::string_view action, int code = errno);
  int code() const { return code_; }

 private:
  int code_;
};

std::string errno_text(int code);

// Passes on the result of a system call, or throws if it is negative.
template <typename Integer>
Integer checked(Integer result, std::string_view action) {
  if (result < 0) throw SystemError(action);
  return result;
}

}  // namespace tracegate

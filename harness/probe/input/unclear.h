#pragma once

#include <utility>

#include "probe/probe.h"

namespace tracegate {

// We cannot tell what a line would do. It becomes the error of its probe, and other probes are still tried.
class Unclear : public Error {
 public:
  explicit Unclear(Remark remark) : Error(remark.message), remark_(std::move(remark)) {}
  Unclear(const Span& span, std::string message, Strings hints = {})
      : Unclear(Remark{span, std::move(message), std::move(hints)}) {}

  const Remark& remark() const { return remark_; }

 private:
  Remark remark_;
};

}  // namespace tracegate

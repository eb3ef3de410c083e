#pragma once

#include <string>

#include "probe/plan/kernel_facts.h"
#include "probe/probe.h"

namespace tracegate {

// A probe that cannot work as written, found without asking the kernel.
class ProbeRejected : public RemarkError {
 public:
  using RemarkError::RemarkError;
};

[[noreturn]] inline void reject(const SourcedText& where, std::string message, Strings hints = {}) {
  throw ProbeRejected(where.span(), std::move(message), std::move(hints));
}

// Turns a C expression that starts at one of a function's parameters, as in
// `name=file->f_path.dentry->d_name.name:string`, into a fetch argument that any kernel takes:
// `name=+0(+40(+24($arg1))):string`. For an unknown name it throws ProbeRejected, listing the known ones.
std::string fetch_for_expression(const SourcedText& argument, const std::string& function,
                                 const BtfType& prototype);

// "did you mean 'x'?", if a name is close, and "WHAT: a, b, c".
Strings listing_hints(const std::string& missing, const Strings& names, const std::string& what);
// The members that may have taken the place of a missing one, and then all of them.
Strings member_hints(const std::string& missing, const BtfType& record);

}  // namespace tracegate

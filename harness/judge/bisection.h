#pragma once

#include <string>

#include "model/result.h"

namespace tracegate {

// What a judged result says of the commit that it measured.
struct BisectStep {
  enum class Answer {
    good,
    bad,
    skip,   // this commit cannot be judged, but another may be
    abort,  // no commit could be judged like this
  };
  Answer answer = Answer::abort;
  std::string reason;  // for skip and abort
};

// `counts_suffice`: the user chose to go without baselines, so counts and crashes alone make a test.
BisectStep bisect_step(const Result& result, bool counts_suffice);

}  // namespace tracegate

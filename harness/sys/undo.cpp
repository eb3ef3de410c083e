#include "sys/undo.h"

#include <cstdio>
#include <exception>

namespace tracegate {

Undo::~Undo() {
  for (; !steps_.empty(); steps_.pop_back()) {
    try {
      steps_.back()();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "warning: a change to the kernel could not be undone: %s\n", error.what());
    }
  }
}

}  // namespace tracegate

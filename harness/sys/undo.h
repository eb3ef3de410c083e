#pragma once

#include <functional>
#include <vector>

namespace tracegate {

// Steps that take back changes to a kernel. Destruction runs them, newest first.
class Undo {
 public:
  Undo() = default;
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  // A step that fails is reported on standard error, and the others still run.
  ~Undo();

  void push(std::function<void()> step) { steps_.push_back(std::move(step)); }

 private:
  std::vector<std::function<void()>> steps_;
};

}  // namespace tracegate

#pragma once

// Probes that are tried in one guest, all enabled at once.
//
// A fresh guest for each probe takes most of a validation's time. Taking turns in one guest saves too little,
// as each probe still needs three runs of the stimulus, and it loses the price: the stimulus varies with the
// state of the allocators, which cancels only between guests that start from the same snapshot.
//
// So a batch holds only probes whose handlers run the same code, each on a function of its own: kprobes or
// fprobes of one kind, which fetch the same kinds of value and follow no pointer. One price then serves all.
// Nor can one make another fire, since a kprobe inside a kprobe's handler counts as a miss, and the handler
// of such an fprobe calls no traceable function. Whatever is in doubt is tried again alone.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/cell.h"
#include "probe/plan/kernel_facts.h"
#include "probe/probe.h"
#include "tracefs/definition.h"

namespace tracegate {

class ProbeBatch {
 public:
  struct Member {
    std::size_t index = 0;  // among the probes given to form()
    std::string file;       // that its definition goes to
    std::string own_event;  // as the user named it
    Definition definition;  // under a name that is unique in the batch
    std::uint64_t address = 0;
  };
  struct Reading {
    // By the index of each probe whose hits are beyond doubt: what it would have left in a guest of its own.
    std::map<std::size_t, Recording> recordings;
    std::optional<Metric> price;
  };

  // A probe that is in none of these needs a guest of its own.
  static std::vector<ProbeBatch> form(std::span<const Probe> probes, const KernelFacts& kernel);

  const std::vector<Member>& members() const { return members_; }
  TrialRequest request() const;
  // `untraced` holds the instructions of the stimulus alone.
  Reading read(const TrialOutcome& outcome, const std::vector<double>& untraced,
               const KernelFacts& kernel) const;

 private:
  bool has_room_for(const Member& member) const;
  bool is_uniform(const Recording& recording, const KernelFacts& kernel) const;
  std::uint64_t hits_in(const Recording& recording) const;

  std::string handler_;
  std::vector<Member> members_;
};

}  // namespace tracegate

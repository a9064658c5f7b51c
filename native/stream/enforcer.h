// Runs a policy's steps until the cache is within its budget.
#pragma once

#include <vector>

#include "stream/block.h"
#include "stream/heads-step.h"
#include "stream/scorer.h"

namespace lookback {

class Enforcer {
 public:
  explicit Enforcer(const Settings& settings);

  // Whether the policy has to run once every track has this many more tokens.
  bool overflows(const Ledger& ledger, size_t addedTokens) const;
  // Gives what an offload step handed over.
  std::vector<Block> run(Contents& contents, const Attention& attention, const std::vector<float>& worths);
  void release() { scorers_.clear(); }

 private:
  std::vector<Block> runSteps(Contents& contents, const std::vector<float>& worths);
  void scoreAhead(const Contents& contents);
  size_t excess(const Contents& contents) const;

  const Settings settings_;
  // One for each step.
  std::vector<Scorer> scorers_;
};

}  // namespace lookback

// The ways to take tokens out of a shared track. Each touches only mutable tokens.
#pragma once

#include <vector>

#include "stream/block.h"
#include "stream/contents.h"
#include "stream/scorer.h"

namespace lookback {

// Gathers one step's choices, so that the runs stay valid until `apply`.
class Eviction {
 public:
  explicit Eviction(Contents& contents)
      : runs(contents.ledger.frameRuns()), contents_(contents), slotGoes_(contents.ledger.slots()) {}

  bool takes(const Token& token) const { return slotGoes_[token.slot]; }
  void take(const Token& token) { slotGoes_[token.slot] = true; }
  // Returns how many tokens that adds.
  size_t takeWhole(const FrameRun& run);
  // A frame that loses its last visual token loses its markers too.
  void apply();

  const std::vector<FrameRun> runs;

 private:
  Contents& contents_;
  std::vector<bool> slotGoes_;
};

// An intra or inter step. It removes at most `count` visual tokens.
void reduceByScore(Contents& contents, const Step& step, Scorer& scorer, size_t count);
void dropSmallFrames(Contents& contents, size_t maxVisualTokens);
// The oldest frames, whole, until `count` tokens have gone or no mutable frame is left.
std::vector<Block> offloadOldest(Contents& contents, bool int8, size_t count);
// Whatever their kind or frame.
void dropOldest(Contents& contents, size_t count);

}  // namespace lookback

// The settings of a stream cache. stream-cache.ts and stream-policy.ts say what each one means.
#pragma once

#include <cstddef>
#include <vector>

#include "kv/kv-storage.h"

namespace lookback {

constexpr size_t kMaxFrameTokens = 8192;
constexpr size_t kMaxPrefillTokens = 65536;
constexpr size_t kMaxSteps = 16;
constexpr size_t kMaxKernelTokens = 255;
constexpr double kMaxHeadRatio = 4;

struct StreamShape {
  size_t layers;
  size_t kvHeads;
  size_t headDim;
  size_t bytesPerValue;
  size_t budgetTokens;
  size_t maxFrameTokens;
  size_t viewTokens;
};

enum class StepKind { kCleanup, kIntra, kInter, kWorth, kOffload, kHeads };
enum class ScorerKind { kCosine, kPseudoAttention, kValueNorm, kSinkAttention };

// Each kind reads only its own fields.
struct Step {
  StepKind kind = StepKind::kCleanup;
  ScorerKind scorer = ScorerKind::kCosine;
  double share = 1;
  bool merge = false;
  bool keepOld = false;
  bool poolSinkByMax = false;
  // Cleanup and worth: a frame with no more visual tokens than this goes whole.
  size_t smallFrameTokens = 0;
  bool int8 = false;
  size_t kernelTokens = 1;
  double floorShare = 0;
  double maxHeadRatio = 1;

  bool hasPairScorer() const {
    return scorer == ScorerKind::kCosine || scorer == ScorerKind::kPseudoAttention;
  }
};

struct Policy {
  size_t sinkTokens;
  size_t recentFrames;
  std::vector<Step> steps;
};

struct Settings {
  // Takes numbers that are each in their own range, and throws if they do not go together.
  Settings(const StreamShape& shape, const Policy& policy);

  bool has(StepKind kind) const;
  bool perHead() const { return has(StepKind::kHeads); }
  size_t tracks() const { return perHead() ? shape.layers * shape.kvHeads : 1; }
  // The most that one head holds between calls.
  size_t restingSlots() const;
  KvShape planeShape() const;

  StreamShape shape;
  Policy policy;
};

}  // namespace lookback

#include "stream/policy.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace lookback {
namespace {

// Bounds the bookkeeping and a layout, which grow with the number of heads whatever their width.
constexpr size_t kMaxTrackEntries = size_t{1} << 27;

void checkStep(const std::vector<Step>& steps, size_t index) {
  const Step& step = steps[index];
  const auto require = [&](bool holds, const char* problem) {
    if (!holds) throw std::invalid_argument(itemName("steps", index) + problem);
  };
  require(step.share > 0, ".share: expected a number above 0");
  require(step.kernelTokens % 2 == 1, ".kernelTokens: expected an odd number");
  require(!step.merge || step.hasPairScorer(), ": only cosine and pseudo-attention can merge");
  require(step.kind != StepKind::kInter || step.hasPairScorer(),
          ".scorer: expected cosine or pseudo-attention");
  require(step.kind != StepKind::kOffload || index + 1 == steps.size(), ": offload must be the last step");
  require(step.kind != StepKind::kHeads || steps.size() == 1, ": heads must be the only step");
}

}  // namespace

using std::to_string;

Settings::Settings(const StreamShape& shape, const Policy& policy) : shape(shape), policy(policy) {
  for (size_t index = 0; index < policy.steps.size(); ++index) checkStep(policy.steps, index);
  const size_t pinnedTokens = policy.sinkTokens + policy.recentFrames * shape.maxFrameTokens;
  if (shape.budgetTokens < pinnedTokens) {
    throw std::invalid_argument("budgetTokens: " + to_string(shape.budgetTokens) + " is under the " +
                                to_string(pinnedTokens) + " that a sink of " + to_string(policy.sinkTokens) +
                                " and " + to_string(policy.recentFrames) + " recent frames of " +
                                to_string(shape.maxFrameTokens) + " need");
  }
  if (tracks() * (planeShape().capacityTokens + kMaxPrefillTokens) > kMaxTrackEntries) {
    throw std::invalid_argument("per-head budgets: " + to_string(tracks()) +
                                " heads are too many for a budget of " + to_string(shape.budgetTokens));
  }
}

bool Settings::has(StepKind kind) const {
  return std::any_of(policy.steps.begin(), policy.steps.end(),
                     [&](const Step& step) { return step.kind == kind; });
}

size_t Settings::restingSlots() const {
  return perHead() ? static_cast<size_t>(policy.steps[0].maxHeadRatio * shape.budgetTokens)
                   : shape.budgetTokens;
}

KvShape Settings::planeShape() const {
  // An append closes the view, so a new frame and a view share the spare slots.
  const size_t capacityTokens = restingSlots() + std::max(shape.maxFrameTokens, shape.viewTokens);
  return {shape.layers, shape.kvHeads, shape.headDim, capacityTokens, shape.bytesPerValue};
}

}  // namespace lookback

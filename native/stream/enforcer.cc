#include "stream/enforcer.h"

#include <algorithm>
#include <cmath>

#include "stream/reducers.h"
#include "stream/worth-step.h"

namespace lookback {

Enforcer::Enforcer(const Settings& settings) : settings_(settings) {
  for (const Step& step : settings.policy.steps) scorers_.emplace_back(step);
}

bool Enforcer::overflows(const Ledger& ledger, size_t addedTokens) const {
  return ledger.tokens() + addedTokens > settings_.shape.budgetTokens ||
         ledger.slots() + addedTokens > settings_.restingSlots();
}

size_t Enforcer::excess(const Contents& contents) const {
  const size_t tokens = contents.ledger.tokens();
  return tokens - std::min(tokens, settings_.shape.budgetTokens);
}

std::vector<Block> Enforcer::run(Contents& contents, const Attention& attention,
                                 const std::vector<float>& worths) {
  std::vector<Block> blocks;
  if (!overflows(contents.ledger, 0)) {
    scoreAhead(contents);
    return blocks;
  }
  if (settings_.perHead()) {
    reduceHeads(contents, settings_.policy.steps[0], attention, settings_.shape.budgetTokens);
  } else {
    blocks = runSteps(contents, worths);
    dropOldest(contents, excess(contents));
  }
  contents.ledger.forgetEmptyFrames();
  for (Scorer& scorer : scorers_) scorer.forgetEvicted(contents.ledger);
  return blocks;
}

// Scores frames as they come, or the first step over budget would pay for all of them at once.
void Enforcer::scoreAhead(const Contents& contents) {
  for (size_t i = 0; i < scorers_.size(); ++i) {
    const StepKind kind = settings_.policy.steps[i].kind;
    if (kind == StepKind::kIntra || kind == StepKind::kInter || kind == StepKind::kWorth) {
      scorers_[i].scoreAll(contents, contents.ledger.frameRuns());
    }
  }
}

std::vector<Block> Enforcer::runSteps(Contents& contents, const std::vector<float>& worths) {
  const size_t firstExcess = excess(contents);
  size_t excessBeforePass;
  do {
    excessBeforePass = excess(contents);
    for (size_t i = 0; i < scorers_.size() && excess(contents) > 0; ++i) {
      const Step& step = settings_.policy.steps[i];
      const size_t count =
          std::min(excess(contents), static_cast<size_t>(std::ceil(firstExcess * step.share)));
      if (step.kind == StepKind::kOffload) return offloadOldest(contents, step.int8, excess(contents));
      if (step.kind == StepKind::kCleanup) {
        dropSmallFrames(contents, step.smallFrameTokens);
      } else if (step.kind == StepKind::kWorth) {
        reduceByWorth(contents, step, scorers_[i], worths, count);
      } else {
        reduceByScore(contents, step, scorers_[i], count);
      }
    }
  } while (excess(contents) < excessBeforePass);
  return {};
}

}  // namespace lookback

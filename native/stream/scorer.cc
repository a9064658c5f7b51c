#include "stream/scorer.h"

#include <algorithm>
#include <cmath>

#include "stream/numbers.h"

namespace lookback {
namespace {

constexpr size_t kSinkQueries = 400;

void softmax(Scores& logits) {
  const double highest = *std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (double& value : logits) sum += value = std::exp(value - highest);
  for (double& value : logits) value /= sum;
}

// The least attended goes first. Rounding hides the last bits of exp, which differ between libraries.
double scoreOfAttention(double attention) { return -static_cast<float>(attention); }

Scores neighbourCosines(const Contents& contents, const Track& visual) {
  Scores scores(visual.size() - 1);
  for (size_t i = 0; i < scores.size(); ++i)
    scores[i] = contents.cosine(visual[i], contents.unitKey(visual[i + 1]));
  return scores;
}

// Each token against the mean direction of `frame`.
Scores centreLogits(const Contents& contents, const Track& visual, const Track& frame) {
  std::vector<float> centre = contents.keySum(frame.data(), frame.size());
  makeUnit(centre.data(), centre.size());
  Scores logits(visual.size());
  for (size_t i = 0; i < logits.size(); ++i) {
    logits[i] = contents.cosine(visual[i], centre.data()) / std::sqrt(centre.size());
  }
  return logits;
}

// A pair scores by the token that would go.
Scores pseudoAttention(const Contents& contents, const Track& visual, bool keepOld) {
  Scores scores = centreLogits(contents, visual, visual);
  softmax(scores);
  scores.erase(keepOld ? scores.begin() : scores.end() - 1);
  for (double& score : scores) score = scoreOfAttention(score);
  return scores;
}

Scores valueNorms(const Contents& contents, const Track& visual) {
  std::vector<float> value(contents.shape().slotValues());
  Scores scores(visual.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    contents.read(1, visual[i].slot, value.data());
    scores[i] = -lengthOf(value.data(), value.size());
  }
  return scores;
}

Scores sinkAttention(const Contents& contents, const Track& visual, bool poolByMax) {
  // A mutable token exists only once the sink is full.
  const size_t sinkTokens = contents.ledger.sinkTokens;
  const size_t queries = std::min(sinkTokens, kSinkQueries);
  if (queries == 0) return {};
  const size_t heads = contents.shape().kvHeads, headDim = contents.shape().headDim;

  Scores scores(visual.size()), pooled(visual.size()), weights(visual.size());
  for (size_t head = 0; head < heads; ++head) {
    std::fill(pooled.begin(), pooled.end(), 0);
    for (size_t q = sinkTokens - queries; q < sinkTokens; ++q) {
      const Token& query = contents.ledger.tracks[0][q];
      const float* direction = contents.unitKey(query) + head * headDim;
      const double scale = contents.keyLength(query) / std::sqrt(headDim);
      for (size_t i = 0; i < visual.size(); ++i) {
        // The lengths come in as doubles, so huge keys cannot overflow.
        const float dot =
            contents.kernels.dotFloats(direction, contents.unitKey(visual[i]) + head * headDim, headDim);
        weights[i] = dot * scale * contents.keyLength(visual[i]);
      }
      softmax(weights);
      for (size_t i = 0; i < visual.size(); ++i) {
        pooled[i] = poolByMax ? std::max(pooled[i], weights[i]) : pooled[i] + weights[i];
      }
    }
    for (size_t i = 0; i < visual.size(); ++i) scores[i] += poolByMax ? pooled[i] : pooled[i] / queries;
  }
  for (double& score : scores) score = scoreOfAttention(score / heads);
  return scores;
}

}  // namespace

Scores Scorer::compute(const Contents& contents, const Track& visual, const Track* next,
                       Matches& matches) const {
  if (step_.kind == StepKind::kWorth) return matches.update(contents, visual, visual);
  if (step_.kind == StepKind::kInter) {
    if (next == nullptr) return {};
    return step_.scorer == ScorerKind::kCosine ? matches.update(contents, visual, *next)
                                               : centreLogits(contents, visual, *next);
  }
  switch (step_.scorer) {
    case ScorerKind::kCosine:
      return neighbourCosines(contents, visual);
    case ScorerKind::kPseudoAttention:
      return pseudoAttention(contents, visual, step_.keepOld);
    case ScorerKind::kValueNorm:
      return valueNorms(contents, visual);
    case ScorerKind::kSinkAttention:
      return sinkAttention(contents, visual, step_.poolSinkByMax);
  }
  return {};
}

const Scores& Scorer::score(const Contents& contents, const Track& visual, const Track* next) {
  Memo& memo = memos_[visual[0].frame];
  const int64_t nextFrame = next ? next->front().frame : kNoFrame;
  const size_t nextTokens = next ? next->size() : 0;
  if (memo.tokens != visual.size() || memo.nextFrame != nextFrame || memo.nextTokens != nextTokens) {
    memo.scores = compute(contents, visual, next, memo.matches);
    memo.tokens = visual.size();
    memo.nextFrame = nextFrame;
    memo.nextTokens = nextTokens;
  }
  return memo.scores;
}

std::vector<const Scores*> Scorer::scoreAll(const Contents& contents, const std::vector<FrameRun>& runs) {
  std::vector<const Scores*> scores(runs.size());
  const Track* next = nullptr;
  for (size_t i = runs.size(); i-- > 0;) {
    if (runs[i].visual.empty()) continue;
    if (!runs[i].isRecent) scores[i] = &score(contents, runs[i].visual, next);
    if (step_.kind == StepKind::kInter) next = &runs[i].visual;
  }
  return scores;
}

void Scorer::forgetEvicted(const Ledger& ledger) {
  for (auto memo = memos_.begin(); memo != memos_.end();) {
    memo = ledger.holds(memo->first) ? std::next(memo) : memos_.erase(memo);
  }
}

}  // namespace lookback

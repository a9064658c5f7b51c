#include "stream/heads-step.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "stream/shortlist.h"

namespace lookback {
namespace {

// One head's mutable tokens.
struct Head {
  const Token* tokens;
  Range range;
  std::vector<float> pooled;
};

// Max-pools the attention along the head's own tokens, in time order.
void pool(Head& head, const uint8_t* row, size_t oldSlots, int64_t newFrame, size_t kernelTokens,
          std::vector<float>& padded) {
  const size_t count = head.range.size();
  padded.assign(count + kernelTokens - 1, -INFINITY);
  for (size_t i = 0; i < count; ++i) {
    const Token& token = head.tokens[i];
    const size_t column = token.frame == newFrame ? oldSlots + token.place : token.slot;
    std::memcpy(&padded[i + kernelTokens / 2], row + column * sizeof(float), sizeof(float));
  }
  head.pooled.assign(padded.begin(), padded.begin() + count);
  float* pooled = head.pooled.data();
  for (size_t shift = 1; shift < kernelTokens; ++shift) {
    const float* shifted = padded.data() + shift;
    for (size_t i = 0; i < count; ++i) pooled[i] = std::max(pooled[i], shifted[i]);
  }
}

// The indices of the head's least attended tokens, in the order that they go.
std::vector<Candidate> leastAttended(const Head& head, size_t count) {
  Shortlist shortlist(count);
  for (size_t i = 0; i < head.pooled.size(); ++i) shortlist.offer({-head.pooled[i], 0, i});
  return shortlist.take();
}

// How many of the layer's best `total` scores each head has.
std::vector<size_t> countAmongBest(const std::vector<Head>& heads, size_t total) {
  std::vector<size_t> counts;
  size_t held = 0;
  for (const Head& head : heads) {
    counts.push_back(head.range.size());
    held += head.range.size();
  }
  // It is quicker to find the few that miss out.
  Shortlist worst(held - std::min(held, total));
  for (size_t h = 0; h < heads.size(); ++h) {
    const Head& head = heads[h];
    for (size_t i = 0; i < head.pooled.size(); ++i) {
      worst.offer({-head.pooled[i], head.tokens[i].frame, head.tokens[i].place * kMaxKvHeads + h});
    }
  }
  for (const Candidate& candidate : worst.take()) --counts[candidate.index % kMaxKvHeads];
  return counts;
}

std::vector<size_t> shareBudget(const std::vector<Head>& heads, const Step& step, size_t meanTokens) {
  const size_t count = heads.size();
  const std::vector<size_t> amongBest = countAmongBest(heads, meanTokens * count);
  std::vector<size_t> budgets(count), most(count);
  std::vector<double> targets(count);
  size_t given = 0, room = 0;
  for (size_t h = 0; h < count; ++h) {
    most[h] = std::min(heads[h].range.size(), static_cast<size_t>(step.maxHeadRatio * meanTokens));
    const double wanted = (1 - step.floorShare) * amongBest[h] + step.floorShare * meanTokens;
    targets[h] = std::min<double>(std::max(wanted, 1.0), most[h]);
    given += budgets[h] = static_cast<size_t>(targets[h]);
    room += most[h];
  }

  // Largest remainder, a token at a time, because the clamps can leave more than one to settle for each head.
  const size_t total = std::min(meanTokens * count, room);
  while (given != total) {
    const bool adding = given < total;
    const auto claim = [&](size_t h) { return adding ? targets[h] - budgets[h] : budgets[h] - targets[h]; };
    size_t chosen = count;
    for (size_t h = 0; h < count; ++h) {
      const bool can = adding ? budgets[h] < most[h] : budgets[h] > 1;
      if (can && (chosen == count || claim(h) > claim(chosen))) chosen = h;
    }
    budgets[chosen] += adding ? 1 : -1;
    given += adding ? 1 : -1;
  }
  return budgets;
}

}  // namespace

void reduceHeads(Contents& contents, const Step& step, const Attention& attention, size_t budgetTokens) {
  const Ledger& ledger = contents.ledger;
  // Every head has the same sink and recent frames.
  const size_t pinnedTokens = ledger.tracks[0].size() - ledger.mutableRange(ledger.tracks[0]).size();
  const size_t rowBytes = (attention.slots + attention.prefillTokens) * sizeof(float);
  std::vector<Head> heads(contents.shape().kvHeads);
  std::vector<float> scratch;

  for (size_t layer = 0; layer < contents.shape().layers; ++layer) {
    const size_t firstTrack = layer * heads.size();
    for (size_t h = 0; h < heads.size(); ++h) {
      const Track& track = ledger.tracks[firstTrack + h];
      heads[h].range = ledger.mutableRange(track);
      heads[h].tokens = track.data() + heads[h].range.begin;
      const uint8_t* row = attention.layers[layer].data + h * rowBytes;
      pool(heads[h], row, attention.slots, ledger.lastFrame, step.kernelTokens, scratch);
    }
    const std::vector<size_t> budgets = shareBudget(heads, step, budgetTokens - pinnedTokens);
    for (size_t h = 0; h < heads.size(); ++h) {
      std::vector<size_t> indices;
      for (const Candidate& candidate : leastAttended(heads[h], heads[h].range.size() - budgets[h])) {
        indices.push_back(heads[h].range.begin + candidate.index);
      }
      std::sort(indices.begin(), indices.end());
      contents.evict(firstTrack + h, indices);
    }
  }
}

}  // namespace lookback

#include "stream/heads-step.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "stream/in-halves.h"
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
  head.pooled.assign(count, -INFINITY);
  float* pooled = head.pooled.data();
  for (size_t shift = 0; shift < kernelTokens; ++shift) {
    const float* shifted = padded.data() + shift;
    for (size_t i = 0; i < count; ++i) pooled[i] = std::max(pooled[i], shifted[i]);
  }
}

// The `count` least attended tokens of these heads, in no order; `name(head, i)` makes one's candidate.
// A first pass deals the scores into groups. At least `count` are no higher than the count-th lowest of the
// groups' minima, and few more are, so the shortlist sees only those.
template <typename Name>
std::vector<Candidate> leastAttended(const Head* heads, size_t headCount, size_t count, Name name) {
  if (count == 0) return {};
  std::vector<float> minima(4 * count + 64, INFINITY);
  for (size_t h = 0; h < headCount; ++h) {
    const std::vector<float>& pooled = heads[h].pooled;
    for (size_t start = 0; start < pooled.size(); start += minima.size()) {
      const size_t width = std::min(minima.size(), pooled.size() - start);
      for (size_t i = 0; i < width; ++i) minima[i] = std::min(minima[i], pooled[start + i]);
    }
  }
  std::nth_element(minima.begin(), minima.begin() + count - 1, minima.end());
  const float cutoff = minima[count - 1];

  Shortlist shortlist(count);
  for (size_t h = 0; h < headCount; ++h) {
    const std::vector<float>& pooled = heads[h].pooled;
    const auto next = [&](auto from) {
      return std::find_if(from, pooled.end(), [=](float score) { return score <= cutoff; });
    };
    for (auto found = next(pooled.begin()); found != pooled.end(); found = next(found + 1)) {
      shortlist.offer(name(h, found - pooled.begin()));
    }
  }
  return shortlist.takeUnordered();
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
  const auto name = [&](size_t h, size_t i) {
    const Token& token = heads[h].tokens[i];
    return Candidate{-heads[h].pooled[i], token.frame, token.place * kMaxKvHeads + h};
  };
  for (const Candidate& candidate :
       leastAttended(heads.data(), heads.size(), held - std::min(held, total), name)) {
    --counts[candidate.index % kMaxKvHeads];
  }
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

void reduceLayers(Contents& contents, const Step& step, const Attention& attention, size_t meanTokens,
                  Range layers) {
  const Ledger& ledger = contents.ledger;
  const size_t rowBytes = (attention.slots + attention.prefillTokens) * sizeof(float);
  std::vector<Head> heads(contents.shape().kvHeads);
  std::vector<float> scratch;

  for (size_t layer = layers.begin; layer < layers.end; ++layer) {
    const size_t firstTrack = layer * heads.size();
    for (size_t h = 0; h < heads.size(); ++h) {
      const Track& track = ledger.tracks[firstTrack + h];
      heads[h].range = ledger.mutableRange(track);
      heads[h].tokens = track.data() + heads[h].range.begin;
      const uint8_t* row = attention.layers[layer].data + h * rowBytes;
      pool(heads[h], row, attention.slots, ledger.lastFrame, step.kernelTokens, scratch);
    }
    const std::vector<size_t> budgets = shareBudget(heads, step, meanTokens);
    for (size_t h = 0; h < heads.size(); ++h) {
      const Head& head = heads[h];
      const auto name = [&](size_t, size_t i) { return Candidate{-head.pooled[i], 0, head.range.begin + i}; };
      std::vector<size_t> indices;
      for (const Candidate& candidate : leastAttended(&head, 1, head.range.size() - budgets[h], name)) {
        indices.push_back(candidate.index);
      }
      std::sort(indices.begin(), indices.end());
      contents.evict(firstTrack + h, indices);
    }
  }
}

}  // namespace

void reduceHeads(Contents& contents, const Step& step, const Attention& attention, size_t budgetTokens) {
  const Ledger& ledger = contents.ledger;
  // Every head has the same sink and recent frames.
  const size_t pinnedTokens = ledger.tracks[0].size() - ledger.mutableRange(ledger.tracks[0]).size();
  inHalves(contents.shape().layers, [&](Range layers) {
    reduceLayers(contents, step, attention, budgetTokens - pinnedTokens, layers);
  });
}

}  // namespace lookback

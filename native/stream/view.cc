#include "stream/view.h"

#include <algorithm>

namespace lookback {

template <typename Visit>
void Numbering::walk(const Track& track, Visit visit) const {
  const size_t opening = std::max(std::min(ledger_.sinkTokens, track.size()), firstTokenFrom(track, 0));
  size_t i = 0;
  for (; i < opening; ++i) visit(track[i].slot, true);

  const auto visitHeldBefore = [&](int64_t endFrame) {
    if (!view_.frames) {
      for (const size_t end = firstTokenFrom(track, endFrame); i < end; ++i) visit(track[i].slot, false);
      return;
    }
    while (i < track.size() && track[i].frame < endFrame) {
      const int64_t frame = track[i].frame;
      const bool shown = std::binary_search(view_.frames->begin(), view_.frames->end(), frame);
      for (; i < track.size() && track[i].frame == frame; ++i) {
        if (shown) visit(track[i].slot, false);
      }
    }
  };
  size_t slot = heldSlots_;
  for (const View::Recalled& block : view_.blocks) {
    visitHeldBefore(block.frame);
    // After a restart from an older state, a frame can be both stored and held.
    while (i < track.size() && track[i].frame == block.frame) ++i;
    for (size_t k = 0; k < block.tokens; ++k) visit(slot++, false);
  }
  visitHeldBefore(kMaxFrame + 1);
  for (size_t k = 0; k < view_.ownTokens; ++k) visit(slot++, false);
}

Numbering::Numbering(const Ledger& ledger, const View& view)
    : ledger_(ledger), view_(view), heldSlots_(ledger.slots()) {
  for (const Track& track : ledger.tracks) {
    size_t shown = 0;
    if (view.frames || !view.blocks.empty()) {
      walk(track, [&](size_t, bool) { ++shown; });
    } else {
      shown = track.size() + view.ownTokens;
    }
    shownTokens_.push_back(shown);
    nextPosition_ = std::max(nextPosition_, shown);
  }
}

void Numbering::fill(size_t track, int32_t* positions, size_t positionStride, float* biases) const {
  std::fill_n(biases, heldSlots_ + view_.slots(), kHiddenBias);
  // A short head has its gap after the opening, so that all heads agree on how far back the newest tokens
  // are.
  const size_t gap = nextPosition_ - shownTokens_[track];
  size_t rank = 0;
  walk(ledger_.tracks[track], [&](size_t slot, bool isOpening) {
    positions[slot * positionStride] = static_cast<int32_t>(rank++ + (isOpening ? 0 : gap));
    biases[slot] = 0;
  });
}

}  // namespace lookback

// What the decoder sees of the cache, and at which positions.
#pragma once

#include <optional>
#include <vector>

#include "stream/ledger.h"

namespace lookback {

// Finite in fp16, and low enough that softmax gives exactly 0.
constexpr float kHiddenBias = -30000;

// Its blocks, then its own tokens, fill the slots after the ledger's. The default shows the cache as it is.
struct View {
  struct Recalled {
    int64_t frame;
    size_t tokens;
  };

  // Sorted. The held frames to show; all of them if there is no list.
  std::optional<std::vector<int64_t>> frames;
  // In frame order, which is also slot order.
  std::vector<Recalled> blocks;
  size_t blockTokens = 0;
  size_t ownTokens = 0;

  size_t slots() const { return blockTokens + ownTokens; }
};

class Numbering {
 public:
  Numbering(const Ledger& ledger, const View& view);

  size_t nextPosition() const { return nextPosition_; }
  // Writes one track's bias for every slot, and its position for every slot that is shown.
  void fill(size_t track, int32_t* positions, size_t positionStride, float* biases) const;

 private:
  // Calls `visit(slot, isOpening)` for each token shown, in time order. The opening is the sink and the
  // prompt.
  template <typename Visit>
  void walk(const Track& track, Visit visit) const;

  const Ledger& ledger_;
  const View& view_;
  const size_t heldSlots_;
  std::vector<size_t> shownTokens_;
  size_t nextPosition_ = 0;
};

}  // namespace lookback

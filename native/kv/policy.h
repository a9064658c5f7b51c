#pragma once

#include <vector>

#include "kv/kv-storage.h"

namespace lookback {

// A policy only says what each token is worth. KvCache guards the sink, keeps the budget and compacts.
class EvictionPolicy {
 public:
  virtual ~EvictionPolicy() = default;

  // One score for each live slot, never NaN. The lowest goes first; of equals, the oldest.
  virtual std::vector<double> score(const KvStorage& storage) const = 0;
};

}  // namespace lookback

#pragma once

#include "kv/policy.h"

namespace lookback {

// The oldest token goes first. With a sink, this is StreamingLLM (Xiao et al., 2023).
class FifoPolicy final : public EvictionPolicy {
 public:
  std::vector<double> score(const KvStorage& storage) const override {
    std::vector<double> scores(storage.length());
    for (size_t slot = 0; slot < scores.size(); ++slot)
      scores[slot] = static_cast<double>(storage.arrival(slot));
    return scores;
  }
};

}  // namespace lookback

// Ada-KV (Feng et al., 2024): the heads of a layer share out its budget by where their attention goes.
#pragma once

#include <vector>

#include "stream/contents.h"

namespace lookback {

struct Attention {
  // For each layer, [kvHeads, slots + prefillTokens] floats.
  std::vector<Bytes> layers;
  // As they were before the newest prefill.
  size_t slots;
  size_t prefillTokens;
};

// Call it once the prefill is added. It leaves every layer within the budget.
void reduceHeads(Contents& contents, const Step& step, const Attention& attention, size_t budgetTokens);

}  // namespace lookback

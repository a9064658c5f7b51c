#pragma once

#include <vector>

#include "stream/contents.h"
#include "stream/scorer.h"

namespace lookback {

// Takes from the frame with the least worth for each of its tokens, until `count` tokens have gone.
// `worths` has a number for each of the ledger's frames.
void reduceByWorth(Contents& contents, const Step& step, Scorer& scorer, const std::vector<float>& worths,
                   size_t count);

}  // namespace lookback

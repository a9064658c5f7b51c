// Exhaustive search over int8 vectors, each standing for its values times its scale.
#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace lookback {

// Keeps a dot product inside 32 bits.
constexpr size_t kMaxDimensions = 65536;

struct QuantisedRows {
  const int8_t* values;
  const float* scales;
  size_t count;
  size_t dimensions;
};

struct Match {
  size_t row;
  double score;
};

// Writes values in -127..127 and returns their scale. Throws on NaN and infinity.
float quantise(const float* vector, size_t dimensions, int8_t* out);

// The `limit` largest dot products, best first; of equals, the earlier row. Throws on a non-finite scale.
std::vector<Match> search(const Kernels& kernels, const int8_t* query, double queryScale,
                          const QuantisedRows& rows, size_t limit);

}  // namespace lookback

#include "vectors/search.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace lookback {
namespace {

void requireFinite(float value, const char* name, size_t index) {
  if (std::isfinite(value)) return;
  throw std::invalid_argument(std::string(name) + "[" + std::to_string(index) +
                              "]: expected a finite number");
}

bool ranksBefore(const Match& a, const Match& b) {
  return a.score != b.score ? a.score > b.score : a.row < b.row;
}

}  // namespace

float quantise(const float* vector, size_t dimensions, int8_t* out) {
  double peak = 0;
  for (size_t i = 0; i < dimensions; ++i) {
    requireFinite(vector[i], "vector", i);
    peak = std::max<double>(peak, std::abs(vector[i]));
  }
  const double levelsPerUnit = peak > 0 ? 127 / peak : 0;
  for (size_t i = 0; i < dimensions; ++i)
    out[i] = static_cast<int8_t>(std::lround(vector[i] * levelsPerUnit));
  return static_cast<float>(peak / 127);
}

std::vector<Match> search(const Kernels& kernels, const int8_t* query, double queryScale,
                          const QuantisedRows& rows, size_t limit) {
  // A heap with the worst kept match on top, so that memory follows the limit and not the rows.
  std::vector<Match> best;
  for (size_t row = 0; row < rows.count; ++row) {
    requireFinite(rows.scales[row], "rowScales", row);
    const int32_t product = kernels.dot(query, rows.values + row * rows.dimensions, rows.dimensions);
    const Match match{row, product * queryScale * rows.scales[row]};
    if (best.size() == limit) {
      if (best.empty() || !ranksBefore(match, best.front())) continue;
      std::pop_heap(best.begin(), best.end(), ranksBefore);
      best.pop_back();
    }
    best.push_back(match);
    std::push_heap(best.begin(), best.end(), ranksBefore);
  }
  std::sort_heap(best.begin(), best.end(), ranksBefore);
  return best;
}

}  // namespace lookback

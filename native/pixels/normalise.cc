#include <cmath>
#include <limits>
#include <stdexcept>

#include "pixels/pixels.h"

namespace lookback {

void normaliseRgb(const Kernels& kernels, const Image& rgb, const std::array<double, 3>& mean,
                  const std::array<double, 3>& deviation, float* out) {
  ChannelMap map;
  for (size_t c = 0; c < 3; ++c) {
    const double largest = (1 + std::abs(mean[c])) / deviation[c];
    if (!(largest > 0 && largest < std::numeric_limits<float>::max() / 2)) {
      throw std::invalid_argument("std: expected positive numbers that keep (x / 255 - mean) / std finite");
    }
    map.scale[c] = static_cast<float>(1 / (255 * deviation[c]));
    map.bias[c] = static_cast<float>(-mean[c] / deviation[c]);
  }
  kernels.normalise(rgb.data, rgb.pixels(), map, out, rgb.pixels());
}

}  // namespace lookback

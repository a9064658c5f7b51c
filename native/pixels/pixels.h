// Whole-image operations. Images are tightly packed, with each side from 1 to kMaxSidePixels.
#pragma once

#include <array>

#include "kernels/kernels.h"

namespace lookback {

// Holds 8K video, and keeps a row's sums inside 32 bits.
constexpr size_t kMaxSidePixels = 8192;

template <typename Byte>
struct ImageOf {
  Byte* data;
  size_t width;
  size_t height;

  size_t pixels() const { return width * height; }
};
using Image = ImageOf<const uint8_t>;
using OutputImage = ImageOf<uint8_t>;

// Antialiased bicubic. It rounds between its two passes as Pillow does, which the models were trained on.
void resizeRgb(const Kernels& kernels, const Image& source, const OutputImage& target);

// Writes three planes of (x / 255 - mean) / deviation. Throws if that can leave the range of a float.
void normaliseRgb(const Kernels& kernels, const Image& rgb, const std::array<double, 3>& mean,
                  const std::array<double, 3>& deviation, float* out);

// The share of pixels that differ by more than `thresholdLevels`. Throws if the sizes differ.
double changedShare(const Kernels& kernels, const Image& a, const Image& b, uint8_t thresholdLevels);

// Variance of the four-neighbour Laplacian over the inner pixels; 0 if there are none.
double sharpness(const Kernels& kernels, const Image& luma);

}  // namespace lookback

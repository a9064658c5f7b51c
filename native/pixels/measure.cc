#include <algorithm>
#include <stdexcept>
#include <string>

#include "pixels/pixels.h"

namespace lookback {
namespace {

std::string sizeOf(const Image& image) {
  return std::to_string(image.width) + "x" + std::to_string(image.height);
}

}  // namespace

double changedShare(const Kernels& kernels, const Image& a, const Image& b, uint8_t thresholdLevels) {
  if (a.width != b.width || a.height != b.height) {
    throw std::invalid_argument("expected images of one size, got " + sizeOf(a) + " and " + sizeOf(b));
  }
  return static_cast<double>(kernels.countChanged(a.data, b.data, a.pixels(), thresholdLevels)) / a.pixels();
}

double sharpness(const Kernels& kernels, const Image& luma) {
  if (luma.width < 3 || luma.height < 3) return 0;
  Moments total{0, 0};
  for (size_t y = 1; y + 1 < luma.height; ++y) {
    const Moments row = kernels.laplacianRow(luma.data + y * luma.width + 1, luma.width, luma.width - 2);
    total.sum += row.sum;
    total.sumOfSquares += row.sumOfSquares;
  }
  const double count = static_cast<double>((luma.width - 2) * (luma.height - 2));
  const double mean = total.sum / count;
  return std::max(total.sumOfSquares / count - mean * mean, 0.0);
}

}  // namespace lookback

#include <algorithm>
#include <cmath>
#include <vector>

#include "pixels/pixels.h"

namespace lookback {
namespace {

constexpr double kCubicRadius = 2;

// Keys' cubic with a = -0.5 (Catmull-Rom).
double cubic(double offset) {
  const double x = std::abs(offset);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  if (x < 2) return ((-0.5 * x + 2.5) * x - 4) * x + 2;
  return 0;
}

// The taps of every output position along one axis.
class AxisFilter {
 public:
  AxisFilter(size_t sourceSize, size_t targetSize) {
    const double step = static_cast<double>(sourceSize) / targetSize;
    // Widening the filter when shrinking is what removes aliasing.
    const double stretch = std::max(step, 1.0);
    const double radius = kCubicRadius * stretch;
    const size_t maxTaps = 2 * static_cast<size_t>(std::ceil(radius)) + 1;
    weights_.resize(targetSize * maxTaps);
    std::vector<double> exact(maxTaps);
    for (size_t i = 0; i < targetSize; ++i) {
      const double centre = (i + 0.5) * step;
      const size_t first = static_cast<size_t>(std::max(centre - radius + 0.5, 0.0));
      const size_t count = std::min(static_cast<size_t>(centre + radius + 0.5), sourceSize) - first;
      double total = 0;
      for (size_t k = 0; k < count; ++k) {
        exact[k] = cubic((first + k + 0.5 - centre) / stretch);
        total += exact[k];
      }
      int32_t* weights = &weights_[i * maxTaps];
      for (size_t k = 0; k < count; ++k) weights[k] = std::lround(exact[k] / total * (1 << kWeightBits));
      taps_.push_back({first, count, weights});
    }
  }
  // The taps point into the weights.
  AxisFilter(const AxisFilter&) = delete;
  AxisFilter& operator=(const AxisFilter&) = delete;

  const Taps* taps() const { return taps_.data(); }

 private:
  std::vector<int32_t> weights_;
  std::vector<Taps> taps_;
};

void resizeAcross(const Kernels& kernels, const Image& source, size_t width, uint8_t* out) {
  const AxisFilter filter(source.width, width);
  const size_t rowBytes = 3 * source.width;
  std::vector<uint8_t> padded(rowBytes + kRowSlackBytes);
  for (size_t y = 0; y < source.height; ++y) {
    std::copy_n(source.data + y * rowBytes, rowBytes, padded.data());
    kernels.resampleRow(padded.data(), filter.taps(), width, out + y * 3 * width);
  }
}

void resizeDown(const Kernels& kernels, const Image& source, size_t height, uint8_t* out) {
  const size_t rowBytes = 3 * source.width;
  if (height == source.height) {
    std::copy_n(source.data, rowBytes * height, out);
    return;
  }
  const AxisFilter filter(source.height, height);
  for (size_t y = 0; y < height; ++y) {
    kernels.blendRows(source.data, rowBytes, filter.taps()[y], rowBytes, out + y * rowBytes);
  }
}

}  // namespace

void resizeRgb(const Kernels& kernels, const Image& source, const OutputImage& target) {
  if (source.width == target.width) return resizeDown(kernels, source, target.height, target.data);
  std::vector<uint8_t> between(3 * target.width * source.height);
  resizeAcross(kernels, source, target.width, between.data());
  resizeDown(kernels, {between.data(), target.width, source.height}, target.height, target.data);
}

}  // namespace lookback

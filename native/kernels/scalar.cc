// The reference kernels. The SIMD versions also call these for their leftover elements.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "kernels/kernels.h"

namespace lookback {
namespace {

uint8_t weightedSum(const uint8_t* source, size_t strideBytes, const Taps& taps) {
  int32_t sum = kWeightRounding;
  for (size_t k = 0; k < taps.count; ++k) sum += source[(taps.first + k) * strideBytes] * taps.weights[k];
  return static_cast<uint8_t>(std::clamp(sum >> kWeightBits, 0, 255));
}

void resampleRow(const uint8_t* rgb, const Taps* taps, size_t pixels, uint8_t* out) {
  for (size_t x = 0; x < pixels; ++x) {
    for (size_t c = 0; c < 3; ++c) out[3 * x + c] = weightedSum(rgb + c, 3, taps[x]);
  }
}

void blendRows(const uint8_t* rows, size_t strideBytes, const Taps& taps, size_t bytes, uint8_t* out) {
  for (size_t i = 0; i < bytes; ++i) out[i] = weightedSum(rows + i, strideBytes, taps);
}

void normalise(const uint8_t* rgb, size_t pixels, const ChannelMap& map, float* out, size_t planeStride) {
  for (size_t c = 0; c < 3; ++c) {
    for (size_t i = 0; i < pixels; ++i)
      out[c * planeStride + i] = rgb[3 * i + c] * map.scale[c] + map.bias[c];
  }
}

void luma(const uint8_t* rgb, size_t pixels, uint8_t* out) {
  for (size_t i = 0; i < pixels; ++i) {
    int32_t sum = 1 << 15;
    for (size_t c = 0; c < 3; ++c) sum += rgb[3 * i + c] * kLumaWeights[c];
    out[i] = static_cast<uint8_t>(sum >> 16);
  }
}

size_t countChanged(const uint8_t* a, const uint8_t* b, size_t pixels, uint8_t threshold) {
  size_t changed = 0;
  for (size_t i = 0; i < pixels; ++i) changed += std::abs(a[i] - b[i]) > threshold;
  return changed;
}

Moments laplacianRow(const uint8_t* centre, size_t strideBytes, size_t pixels) {
  Moments moments{0, 0};
  for (const uint8_t* p = centre; p < centre + pixels; ++p) {
    const int64_t value = p[-1] + p[1] + *(p - strideBytes) + *(p + strideBytes) - 4 * *p;
    moments.sum += value;
    moments.sumOfSquares += value * value;
  }
  return moments;
}

int32_t dot(const int8_t* a, const int8_t* b, size_t count) {
  int32_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

float dotFloats(const float* a, const float* b, size_t count) {
  float lanes[kDotLanes] = {};
  return finishDot(lanes, a, b, count);
}

template <typename Bits, Bits kExponent>
bool allFinite(const uint8_t* bytes, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    Bits bits;
    // A byte view need not be aligned.
    std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
    if ((bits & kExponent) == kExponent) return false;
  }
  return true;
}

}  // namespace

float finishDot(float* lanes, const float* a, const float* b, size_t count) {
  for (size_t i = 0; i < count; ++i) lanes[i % kDotLanes] += a[i] * b[i];
  for (size_t half = kDotLanes / 2; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

const Kernels kScalarKernels = {
    "scalar",
    resampleRow,
    blendRows,
    normalise,
    luma,
    countChanged,
    laplacianRow,
    dot,
    dotFloats,
    allFinite<uint16_t, kHalfExponentBits>,
    allFinite<uint32_t, kFloatExponentBits>,
};

}  // namespace lookback

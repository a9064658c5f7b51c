#if defined(__aarch64__)

#include <arm_neon.h>

#include <cstring>

#include "kernels/kernels.h"

namespace lookback {
namespace {

int32x4_t lowLanes(uint16x8_t words) { return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(words))); }
int32x4_t highLanes(uint16x8_t words) { return vreinterpretq_s32_u32(vmovl_high_u16(words)); }

// Eight fixed-point sums as bytes, clamped to 0..255.
uint8x8_t toLevels(int32x4_t low, int32x4_t high) {
  return vqmovn_u16(
      vcombine_u16(vqmovun_s32(vshrq_n_s32(low, kWeightBits)), vqmovun_s32(vshrq_n_s32(high, kWeightBits))));
}

void resampleRow(const uint8_t* rgb, const Taps* taps, size_t pixels, uint8_t* out) {
  for (size_t x = 0; x < pixels; ++x) {
    const auto [first, count, weights] = taps[x];
    int32x4_t sum = vdupq_n_s32(kWeightRounding);
    for (size_t k = 0; k < count; ++k) {
      // The fourth lane holds the next pixel's red, and is dropped below.
      sum = vmlaq_n_s32(sum, lowLanes(vmovl_u8(vld1_u8(rgb + 3 * (first + k)))), weights[k]);
    }
    const uint32_t pixel = vget_lane_u32(vreinterpret_u32_u8(toLevels(sum, sum)), 0);
    std::memcpy(out + 3 * x, &pixel, 3);
  }
}

void blendRows(const uint8_t* rows, size_t strideBytes, const Taps& taps, size_t bytes, uint8_t* out) {
  size_t i = 0;
  for (; i + 8 <= bytes; i += 8) {
    int32x4_t low = vdupq_n_s32(kWeightRounding);
    int32x4_t high = low;
    for (size_t k = 0; k < taps.count; ++k) {
      const uint16x8_t words = vmovl_u8(vld1_u8(rows + (taps.first + k) * strideBytes + i));
      low = vmlaq_n_s32(low, lowLanes(words), taps.weights[k]);
      high = vmlaq_n_s32(high, highLanes(words), taps.weights[k]);
    }
    vst1_u8(out + i, toLevels(low, high));
  }
  kScalarKernels.blendRows(rows + i, strideBytes, taps, bytes - i, out + i);
}

void normalise(const uint8_t* rgb, size_t pixels, const ChannelMap& map, float* out, size_t planeStride) {
  size_t i = 0;
  for (; i + 8 <= pixels; i += 8) {
    const uint8x8x3_t channels = vld3_u8(rgb + 3 * i);
    for (size_t c = 0; c < 3; ++c) {
      const uint16x8_t words = vmovl_u8(channels.val[c]);
      const float32x4_t bias = vdupq_n_f32(map.bias[c]);
      float* plane = out + c * planeStride + i;
      vst1q_f32(plane, vaddq_f32(vmulq_n_f32(vcvtq_f32_s32(lowLanes(words)), map.scale[c]), bias));
      vst1q_f32(plane + 4, vaddq_f32(vmulq_n_f32(vcvtq_f32_s32(highLanes(words)), map.scale[c]), bias));
    }
  }
  kScalarKernels.normalise(rgb + 3 * i, pixels - i, map, out + i, planeStride);
}

void luma(const uint8_t* rgb, size_t pixels, uint8_t* out) {
  size_t i = 0;
  for (; i + 8 <= pixels; i += 8) {
    const uint8x8x3_t channels = vld3_u8(rgb + 3 * i);
    uint32x4_t low = vdupq_n_u32(0);
    uint32x4_t high = low;
    for (size_t c = 0; c < 3; ++c) {
      const uint16x8_t words = vmovl_u8(channels.val[c]);
      low = vmlal_n_u16(low, vget_low_u16(words), kLumaWeights[c]);
      high = vmlal_high_n_u16(high, words, kLumaWeights[c]);
    }
    vst1_u8(out + i, vmovn_u16(vcombine_u16(vrshrn_n_u32(low, 16), vrshrn_n_u32(high, 16))));
  }
  kScalarKernels.luma(rgb + 3 * i, pixels - i, out + i);
}

size_t countChanged(const uint8_t* a, const uint8_t* b, size_t pixels, uint8_t threshold) {
  const uint8x16_t limit = vdupq_n_u8(threshold);
  uint32x4_t changed = vdupq_n_u32(0);
  size_t i = 0;
  for (; i + 16 <= pixels; i += 16) {
    const uint8x16_t over = vcgtq_u8(vabdq_u8(vld1q_u8(a + i), vld1q_u8(b + i)), limit);
    changed = vpadalq_u16(changed, vpaddlq_u8(vshrq_n_u8(over, 7)));
  }
  return vaddlvq_u32(changed) + kScalarKernels.countChanged(a + i, b + i, pixels - i, threshold);
}

Moments laplacianRow(const uint8_t* centre, size_t strideBytes, size_t pixels) {
  int32x4_t sums = vdupq_n_s32(0);
  int64x2_t squares = vdupq_n_s64(0);
  size_t i = 0;
  for (; i + 8 <= pixels; i += 8) {
    const uint8_t* p = centre + i;
    const uint16x8_t across = vaddl_u8(vld1_u8(p - 1), vld1_u8(p + 1));
    const uint16x8_t down = vaddl_u8(vld1_u8(p - strideBytes), vld1_u8(p + strideBytes));
    const int16x8_t value =
        vreinterpretq_s16_u16(vsubq_u16(vaddq_u16(across, down), vshll_n_u8(vld1_u8(p), 2)));
    sums = vpadalq_s16(sums, value);
    const int16x4_t low = vget_low_s16(value);
    squares = vpadalq_s32(squares, vmlal_high_s16(vmull_s16(low, low), value, value));
  }
  const Moments rest = kScalarKernels.laplacianRow(centre + i, strideBytes, pixels - i);
  return {vaddlvq_s32(sums) + rest.sum, vaddvq_s64(squares) + rest.sumOfSquares};
}

int32_t dot(const int8_t* a, const int8_t* b, size_t count) {
  int32x4_t sums = vdupq_n_s32(0);
  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const int8x16_t x = vld1q_s8(a + i);
    const int8x16_t y = vld1q_s8(b + i);
    sums = vpadalq_s16(sums, vmull_s8(vget_low_s8(x), vget_low_s8(y)));
    sums = vpadalq_s16(sums, vmull_high_s8(x, y));
  }
  return vaddvq_s32(sums) + kScalarKernels.dot(a + i, b + i, count - i);
}

float dotFloats(const float* a, const float* b, size_t count) {
  float32x4_t sums[8] = {};
  size_t i = 0;
  for (; i + kDotLanes <= count; i += kDotLanes) {
    for (size_t k = 0; k < 8; ++k) {
      sums[k] = vaddq_f32(sums[k], vmulq_f32(vld1q_f32(a + i + 4 * k), vld1q_f32(b + i + 4 * k)));
    }
  }
  if (i < count) {
    float lanes[kDotLanes];
    for (size_t k = 0; k < 8; ++k) vst1q_f32(lanes + 4 * k, sums[k]);
    return finishDot(lanes, a + i, b + i, count - i);
  }
  const float32x4_t even = vaddq_f32(vaddq_f32(sums[0], sums[4]), vaddq_f32(sums[2], sums[6]));
  const float32x4_t odd = vaddq_f32(vaddq_f32(sums[1], sums[5]), vaddq_f32(sums[3], sums[7]));
  const float32x4_t four = vaddq_f32(even, odd);
  return vpadds_f32(vadd_f32(vget_low_f32(four), vget_high_f32(four)));
}

bool allFiniteHalves(const uint8_t* bytes, size_t count) {
  const uint16x8_t exponent = vdupq_n_u16(kHalfExponentBits);
  uint16x8_t highest = vdupq_n_u16(0);
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    highest = vmaxq_u16(highest, vandq_u16(vreinterpretq_u16_u8(vld1q_u8(bytes + 2 * i)), exponent));
  }
  return vmaxvq_u16(highest) != kHalfExponentBits && kScalarKernels.allFiniteHalves(bytes + 2 * i, count - i);
}

bool allFiniteFloats(const uint8_t* bytes, size_t count) {
  const uint32x4_t exponent = vdupq_n_u32(kFloatExponentBits);
  uint32x4_t highest = vdupq_n_u32(0);
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    highest = vmaxq_u32(highest, vandq_u32(vreinterpretq_u32_u8(vld1q_u8(bytes + 4 * i)), exponent));
  }
  return vmaxvq_u32(highest) != kFloatExponentBits &&
         kScalarKernels.allFiniteFloats(bytes + 4 * i, count - i);
}

}  // namespace

const Kernels kNeonKernels = {
    "neon", resampleRow, blendRows,       normalise,       luma, countChanged, laplacianRow,
    dot,    dotFloats,   allFiniteHalves, allFiniteFloats,
};

}  // namespace lookback

#endif

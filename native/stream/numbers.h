// Conversions between a cache's fp16 or fp32 bytes and floats.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace lookback {

template <typename To, typename From>
To sameBits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

constexpr float kLargestHalf = 65504;
// The exponent biases of the two formats are 127 and 15.
constexpr uint32_t kBiasGapBits = (127 - 15) << 23;

// For finite halves.
inline float halfToFloat(uint16_t half) {
  const uint32_t magnitude = half & 0x7fff;
  const float size =
      magnitude < 0x400 ? magnitude * 0x1p-24f : sameBits<float>((magnitude << 13) + kBiasGapBits);
  return sameBits<float>(sameBits<uint32_t>(size) | (half & 0x8000u) << 16);
}

// Rounds to the nearest, ties to even, and stops at the largest finite half.
inline uint16_t floatToHalf(float value) {
  const uint32_t sign = sameBits<uint32_t>(value) >> 16 & 0x8000;
  const float size = std::min(kLargestHalf, std::fabs(value));
  // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
  if (size < 0x1p-14f) return sign | (sameBits<uint32_t>(size + 0.5f) - sameBits<uint32_t>(0.5f));
  const uint32_t bits = sameBits<uint32_t>(size) - kBiasGapBits;
  return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}

inline void readFloats(const uint8_t* bytes, size_t bytesPerValue, size_t count, float* out) {
  if (bytesPerValue == 4) {
    std::memcpy(out, bytes, 4 * count);
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    uint16_t half;
    std::memcpy(&half, bytes + 2 * i, 2);
    out[i] = halfToFloat(half);
  }
}

inline void writeFloats(const float* floats, size_t count, size_t bytesPerValue, uint8_t* out) {
  if (bytesPerValue == 4) {
    std::memcpy(out, floats, 4 * count);
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    const uint16_t half = floatToHalf(floats[i]);
    std::memcpy(out + 2 * i, &half, 2);
  }
}

// In double, where the square of no float overflows.
inline double lengthOf(const float* vector, size_t count) {
  double squares = 0;
  for (size_t i = 0; i < count; ++i) squares += double{vector[i]} * vector[i];
  return std::sqrt(squares);
}

// Scales to length 1, and returns the length that it had. Zeros stay zeros.
inline double makeUnit(float* vector, size_t count) {
  const double length = lengthOf(vector, count);
  if (length == 0) return 0;
  for (size_t i = 0; i < count; ++i) vector[i] = static_cast<float>(vector[i] / length);
  return length;
}

}  // namespace lookback

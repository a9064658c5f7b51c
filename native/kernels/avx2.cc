#if defined(__x86_64__)

#include <immintrin.h>

#include <cstring>

#include "kernels/kernels.h"

// Per function, not per build, so that the addon still loads on a processor without AVX2.
#define AVX2 __attribute__((target("avx2")))

namespace lookback {
namespace {

AVX2 __m128i load8(const void* p) { return _mm_loadl_epi64(static_cast<const __m128i*>(p)); }
AVX2 __m128i load16(const void* p) { return _mm_loadu_si128(static_cast<const __m128i*>(p)); }
AVX2 __m256i load32(const void* p) { return _mm256_loadu_si256(static_cast<const __m256i*>(p)); }
AVX2 __m256i loadWidened(const uint8_t* p) { return _mm256_cvtepu8_epi16(load16(p)); }

AVX2 int64_t sumLanes(__m256i lanes) {
  alignas(32) int32_t values[8];
  _mm256_store_si256(reinterpret_cast<__m256i*>(values), lanes);
  int64_t sum = 0;
  for (const int32_t value : values) sum += value;
  return sum;
}

// Stores eight 32-bit lanes as bytes, clamped to 0..255.
AVX2 void storeClamped(uint8_t* out, __m256i lanes) {
  const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(out), _mm_packus_epi16(words, words));
}

// One channel of eight RGB pixels, as 32-bit lanes. The two loads overlap to stay inside the 24 bytes.
AVX2 __m256i loadChannel(const uint8_t* rgb, int channel) {
  const __m256i halves = _mm256_inserti128_si256(_mm256_castsi128_si256(load16(rgb)), load16(rgb + 8), 1);
  const __m256i offsets = _mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13);
  // The set upper bytes of each lane make the shuffle write zeros there.
  return _mm256_shuffle_epi8(halves, _mm256_add_epi32(offsets, _mm256_set1_epi32(channel - 256)));
}

AVX2 void resampleRow(const uint8_t* rgb, const Taps* taps, size_t pixels, uint8_t* out) {
  const __m128i pixelPerHalf = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, -1, -1, -1, -1, -1, -1, -1, -1);
  const __m256i weightPerHalf = _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1);
  for (size_t x = 0; x < pixels; ++x) {
    const auto [first, count, weights] = taps[x];
    __m256i pairs = _mm256_setzero_si256();
    for (size_t k = 0; k < count; k += 2) {
      const __m256i values =
          _mm256_cvtepu8_epi32(_mm_shuffle_epi8(load8(rgb + 3 * (first + k)), pixelPerHalf));
      const __m128i two = k + 1 < count ? load8(weights + k) : _mm_cvtsi32_si128(weights[k]);
      const __m256i spread = _mm256_permutevar8x32_epi32(_mm256_castsi128_si256(two), weightPerHalf);
      pairs = _mm256_add_epi32(pairs, _mm256_mullo_epi32(values, spread));
    }
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    sum = _mm_srai_epi32(_mm_add_epi32(sum, _mm_set1_epi32(kWeightRounding)), kWeightBits);
    const __m128i words = _mm_packs_epi32(sum, sum);
    const int32_t pixel = _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
    std::memcpy(out + 3 * x, &pixel, 3);
  }
}

AVX2 void blendRows(const uint8_t* rows, size_t strideBytes, const Taps& taps, size_t bytes, uint8_t* out) {
  size_t i = 0;
  for (; i + 8 <= bytes; i += 8) {
    __m256i sum = _mm256_set1_epi32(kWeightRounding);
    for (size_t k = 0; k < taps.count; ++k) {
      const __m256i values = _mm256_cvtepu8_epi32(load8(rows + (taps.first + k) * strideBytes + i));
      sum = _mm256_add_epi32(sum, _mm256_mullo_epi32(values, _mm256_set1_epi32(taps.weights[k])));
    }
    storeClamped(out + i, _mm256_srai_epi32(sum, kWeightBits));
  }
  kScalarKernels.blendRows(rows + i, strideBytes, taps, bytes - i, out + i);
}

AVX2 void normalise(const uint8_t* rgb, size_t pixels, const ChannelMap& map, float* out,
                    size_t planeStride) {
  size_t i = 0;
  for (; i + 8 <= pixels; i += 8) {
    for (int c = 0; c < 3; ++c) {
      const __m256 values = _mm256_cvtepi32_ps(loadChannel(rgb + 3 * i, c));
      const __m256 scaled = _mm256_mul_ps(values, _mm256_set1_ps(map.scale[c]));
      _mm256_storeu_ps(out + c * planeStride + i, _mm256_add_ps(scaled, _mm256_set1_ps(map.bias[c])));
    }
  }
  kScalarKernels.normalise(rgb + 3 * i, pixels - i, map, out + i, planeStride);
}

AVX2 void luma(const uint8_t* rgb, size_t pixels, uint8_t* out) {
  size_t i = 0;
  for (; i + 8 <= pixels; i += 8) {
    __m256i sum = _mm256_set1_epi32(1 << 15);
    for (int c = 0; c < 3; ++c) {
      const __m256i weight = _mm256_set1_epi32(kLumaWeights[c]);
      sum = _mm256_add_epi32(sum, _mm256_mullo_epi32(loadChannel(rgb + 3 * i, c), weight));
    }
    storeClamped(out + i, _mm256_srai_epi32(sum, 16));
  }
  kScalarKernels.luma(rgb + 3 * i, pixels - i, out + i);
}

AVX2 size_t countChanged(const uint8_t* a, const uint8_t* b, size_t pixels, uint8_t threshold) {
  const __m256i limit = _mm256_set1_epi8(static_cast<char>(threshold));
  size_t changed = 0;
  size_t i = 0;
  for (; i + 32 <= pixels; i += 32) {
    const __m256i x = load32(a + i);
    const __m256i y = load32(b + i);
    const __m256i difference = _mm256_or_si256(_mm256_subs_epu8(x, y), _mm256_subs_epu8(y, x));
    // There is no unsigned compare, but a saturating subtraction leaves zero within the limit.
    const __m256i still = _mm256_cmpeq_epi8(_mm256_subs_epu8(difference, limit), _mm256_setzero_si256());
    changed += 32 - __builtin_popcount(_mm256_movemask_epi8(still));
  }
  return changed + kScalarKernels.countChanged(a + i, b + i, pixels - i, threshold);
}

AVX2 Moments laplacianRow(const uint8_t* centre, size_t strideBytes, size_t pixels) {
  __m256i sums = _mm256_setzero_si256();
  __m256i squares = _mm256_setzero_si256();
  size_t i = 0;
  for (; i + 16 <= pixels; i += 16) {
    const uint8_t* p = centre + i;
    const __m256i across = _mm256_add_epi16(loadWidened(p - 1), loadWidened(p + 1));
    const __m256i down = _mm256_add_epi16(loadWidened(p - strideBytes), loadWidened(p + strideBytes));
    const __m256i value =
        _mm256_sub_epi16(_mm256_add_epi16(across, down), _mm256_slli_epi16(loadWidened(p), 2));
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(value, _mm256_set1_epi16(1)));
    squares = _mm256_add_epi32(squares, _mm256_madd_epi16(value, value));
  }
  const Moments rest = kScalarKernels.laplacianRow(centre + i, strideBytes, pixels - i);
  return {sumLanes(sums) + rest.sum, sumLanes(squares) + rest.sumOfSquares};
}

AVX2 int32_t dot(const int8_t* a, const int8_t* b, size_t count) {
  __m256i sums = _mm256_setzero_si256();
  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const __m256i x = _mm256_cvtepi8_epi16(load16(a + i));
    const __m256i y = _mm256_cvtepi8_epi16(load16(b + i));
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(x, y));
  }
  return static_cast<int32_t>(sumLanes(sums)) + kScalarKernels.dot(a + i, b + i, count - i);
}

AVX2 float dotFloats(const float* a, const float* b, size_t count) {
  __m256 sums[4] = {};
  size_t i = 0;
  for (; i + kDotLanes <= count; i += kDotLanes) {
    for (size_t k = 0; k < 4; ++k) {
      const __m256 terms = _mm256_mul_ps(_mm256_loadu_ps(a + i + 8 * k), _mm256_loadu_ps(b + i + 8 * k));
      sums[k] = _mm256_add_ps(sums[k], terms);
    }
  }
  if (i < count) {
    float lanes[kDotLanes];
    for (size_t k = 0; k < 4; ++k) _mm256_storeu_ps(lanes + 8 * k, sums[k]);
    return finishDot(lanes, a + i, b + i, count - i);
  }
  const __m256 eight = _mm256_add_ps(_mm256_add_ps(sums[0], sums[2]), _mm256_add_ps(sums[1], sums[3]));
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
  const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

AVX2 bool allFiniteHalves(const uint8_t* bytes, size_t count) {
  const __m256i exponent = _mm256_set1_epi16(kHalfExponentBits);
  __m256i bad = _mm256_setzero_si256();
  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    bad =
        _mm256_or_si256(bad, _mm256_cmpeq_epi16(_mm256_and_si256(load32(bytes + 2 * i), exponent), exponent));
  }
  return _mm256_testz_si256(bad, bad) && kScalarKernels.allFiniteHalves(bytes + 2 * i, count - i);
}

AVX2 bool allFiniteFloats(const uint8_t* bytes, size_t count) {
  const __m256i exponent = _mm256_set1_epi32(kFloatExponentBits);
  __m256i bad = _mm256_setzero_si256();
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    bad =
        _mm256_or_si256(bad, _mm256_cmpeq_epi32(_mm256_and_si256(load32(bytes + 4 * i), exponent), exponent));
  }
  return _mm256_testz_si256(bad, bad) && kScalarKernels.allFiniteFloats(bytes + 4 * i, count - i);
}

}  // namespace

const Kernels kAvx2Kernels = {
    "avx2", resampleRow, blendRows,       normalise,       luma, countChanged, laplacianRow,
    dot,    dotFloats,   allFiniteHalves, allFiniteFloats,
};

}  // namespace lookback

#endif

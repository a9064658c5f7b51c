// The inner loops, once per instruction set. Every version gives the same bits as the scalar one.
// Callers validate sizes; kernels do not.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lookback {

// Resampling weights are fixed-point: 8 bits of pixel and 2 of overshoot leave 22.
constexpr int kWeightBits = 22;
constexpr int32_t kWeightRounding = 1 << (kWeightBits - 1);
// resampleRow may read, and ignore, this many bytes after its last tap.
constexpr size_t kRowSlackBytes = 8;

// The run of source pixels that make one output pixel.
struct Taps {
  size_t first;
  size_t count;
  const int32_t* weights;
};

// out = in * scale + bias, for each of R, G and B.
struct ChannelMap {
  float scale[3];
  float bias[3];
};

struct Moments {
  int64_t sum;
  int64_t sumOfSquares;
};

// ITU-R BT.601, in units of 2^-16.
constexpr uint16_t kLumaWeights[3] = {19595, 38470, 7471};

// A float is NaN or infinite when all of its exponent bits are set.
constexpr uint16_t kHalfExponentBits = 0x7c00;
constexpr uint32_t kFloatExponentBits = 0x7f800000;

// A float dot product sums every 32nd term in one lane, then folds the lanes in half until one is left.
// That fixed order is what gives every instruction set the same bits.
constexpr size_t kDotLanes = 32;

// Adds `count` more terms to the lanes, and folds them.
float finishDot(float* lanes, const float* a, const float* b, size_t count);

struct Kernels {
  const char* name;
  // Horizontal pass over one RGB row, with one Taps for each output pixel.
  void (*resampleRow)(const uint8_t* rgb, const Taps* taps, size_t pixels, uint8_t* out);
  // Vertical pass: the weighted sum of the rows that `taps` names.
  void (*blendRows)(const uint8_t* rows, size_t strideBytes, const Taps& taps, size_t bytes, uint8_t* out);
  // Packed RGB to three planes, `planeStride` floats apart.
  void (*normalise)(const uint8_t* rgb, size_t pixels, const ChannelMap& map, float* out, size_t planeStride);
  void (*luma)(const uint8_t* rgb, size_t pixels, uint8_t* out);
  size_t (*countChanged)(const uint8_t* a, const uint8_t* b, size_t pixels, uint8_t threshold);
  // Four-neighbour Laplacian of at most 8,192 pixels that have a neighbour on every side.
  Moments (*laplacianRow)(const uint8_t* centre, size_t strideBytes, size_t pixels);
  // Exact for at most 65,536 values.
  int32_t (*dot)(const int8_t* a, const int8_t* b, size_t count);
  float (*dotFloats)(const float* a, const float* b, size_t count);
  bool (*allFiniteHalves)(const uint8_t* bytes, size_t count);
  bool (*allFiniteFloats)(const uint8_t* bytes, size_t count);
};

extern const Kernels kScalarKernels;
#if defined(__x86_64__)
extern const Kernels kAvx2Kernels;
#elif defined(__aarch64__)
extern const Kernels kNeonKernels;
#endif

// The fastest set that this processor can run.
const Kernels& bestKernels();

}  // namespace lookback

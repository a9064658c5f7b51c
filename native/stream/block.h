// One offloaded frame. It is a record (record.h) with the letters "LBKB". Version 1 has these fields:
//
//   4 u32  layers, kvHeads, headDim, bytesPerValue
//   u32    1 for int8, 0 for plain
//   u32    tokens
//   i64    frame
//   f64    timeMs
//
// Then, for each layer, its keys and its values, with the tokens in time order. With width = kvHeads *
// headDim:
//
//   plain  [tokens, width] in the cache's own precision
//   int8   f32 scales, then [tokens, width] i8 from -127 to 127. A number is its i8 times its scale.
//          Keys have a scale for each channel and values one for each token, after KIVI (Liu et al., 2024).
#pragma once

#include <string>
#include <vector>

#include "stream/contents.h"

namespace lookback {

struct Block {
  int64_t frame;
  double timeMs;
  size_t tokens;
  std::vector<float> keySum;
  std::vector<uint8_t> bytes;
};

// It points into the bytes that were checked.
struct CheckedBlock {
  int64_t frame;
  size_t tokens;
  bool int8;
  std::vector<const uint8_t*> planes;
};

Block packBlock(const Contents& contents, const FrameRun& run, bool int8);
// Throws if the block is damaged, or comes from a cache of another shape.
CheckedBlock checkBlock(const Contents& contents, const Bytes& bytes, const std::string& name);
void unpackBlock(const CheckedBlock& block, KvStorage& storage, size_t firstSlot);

}  // namespace lookback

#include "stream/block.h"

#include "stream/numbers.h"
#include "stream/record.h"

namespace lookback {
namespace {

constexpr RecordFormat kBlockFormat{"LBKB", 1, "an offloaded block"};
constexpr size_t kBlockHeaderBytes = 40;
constexpr float kLevels = 127;

// One plane of a block.
struct Grid {
  Grid(const KvShape& shape, size_t plane, size_t tokens)
      : tokens(tokens), width(shape.slotValues()), scalesChannels(plane % 2 == 0) {}

  size_t scales() const { return scalesChannels ? width : tokens; }
  size_t int8Bytes() const { return scales() * sizeof(float) + tokens * width; }

  size_t tokens;
  size_t width;
  bool scalesChannels;
};

int8_t toLevel(float value, float scale) {
  // Floats of this size are whole numbers, so adding it rounds to the nearest, and leaves that in the low
  // bits.
  constexpr float kRounder = 0x1.8p23f;
  return static_cast<int8_t>(sameBits<uint32_t>(value / scale + kRounder));
}

void quantisePlane(const Grid& grid, const float* numbers, uint8_t* out) {
  const size_t width = grid.width;
  std::vector<float> scales(grid.scales());
  for (size_t token = 0; token < grid.tokens; ++token) {
    const float* row = numbers + token * width;
    if (grid.scalesChannels) {
      for (size_t i = 0; i < width; ++i) scales[i] = std::max(scales[i], std::fabs(row[i]));
    } else {
      // Sizes compare as their bits do, and an integer maximum vectorises.
      int32_t largest = 0;
      for (size_t i = 0; i < width; ++i) largest = std::max(largest, sameBits<int32_t>(std::fabs(row[i])));
      scales[token] = sameBits<float>(largest);
    }
  }
  // A subnormal scale would be too coarse to keep the levels within 127.
  for (float& scale : scales) scale = std::max(FLT_MIN, scale / kLevels);
  std::memcpy(out, scales.data(), scales.size() * sizeof(float));

  std::vector<float> spread(width);
  uint8_t* levels = out + scales.size() * sizeof(float);
  for (size_t token = 0; token < grid.tokens; ++token, levels += width, numbers += width) {
    if (!grid.scalesChannels) std::fill(spread.begin(), spread.end(), scales[token]);
    const float* rowScales = grid.scalesChannels ? scales.data() : spread.data();
    for (size_t i = 0; i < width; ++i) levels[i] = toLevel(numbers[i], rowScales[i]);
  }
}

void expandPlane(const Grid& grid, const uint8_t* packed, size_t bytesPerValue, uint8_t* out) {
  const size_t width = grid.width;
  std::vector<float> scales(grid.scales()), row(width);
  std::memcpy(scales.data(), packed, scales.size() * sizeof(float));
  // A scale that was rounded up could take the largest floats to infinity.
  const float largestScale = std::nextafter(FLT_MAX / kLevels, 0.0f);
  for (float& scale : scales) scale = std::min(largestScale, scale);

  const auto* levels = reinterpret_cast<const int8_t*>(packed + scales.size() * sizeof(float));
  for (size_t token = 0; token < grid.tokens; ++token, levels += width) {
    if (grid.scalesChannels) {
      for (size_t i = 0; i < width; ++i) row[i] = levels[i] * scales[i];
    } else {
      const float scale = scales[token];
      for (size_t i = 0; i < width; ++i) row[i] = levels[i] * scale;
    }
    writeFloats(row.data(), width, bytesPerValue, out + token * width * bytesPerValue);
  }
}

const uint8_t* checkInt8Plane(RecordReader& reader, const Grid& grid) {
  const uint8_t* start = reader.take(0);
  for (size_t i = 0; i < grid.scales(); ++i) {
    const float scale = reader.get<float>();
    reader.require(scale >= 0 && scale <= FLT_MAX / kLevels, "a scale is out of range");
  }
  const size_t count = grid.tokens * grid.width;
  reader.require(std::memchr(reader.take(count), 0x80, count) == nullptr, "a level is out of range");
  return start;
}

}  // namespace

Block packBlock(const Contents& contents, const FrameRun& run, bool int8) {
  const KvShape& shape = contents.shape();
  const Token* tokens = &contents.ledger.tracks[0][run.range.begin];
  const size_t count = run.range.size();
  const double timeMs = contents.ledger.frames[contents.ledger.frameIndex(run.frame)].timeMs;
  const size_t layerBytes = int8 ? Grid(shape, 0, count).int8Bytes() + Grid(shape, 1, count).int8Bytes()
                                 : 2 * count * shape.slotBytes();

  RecordWriter writer(kBlockFormat, kBlockHeaderBytes + shape.layers * layerBytes);
  writer.putShape(shape);
  writer.put<uint32_t>(int8);
  writer.put<uint32_t>(count);
  writer.put(run.frame);
  writer.put(timeMs);
  std::vector<float> numbers(int8 ? count * shape.slotValues() : 0);
  for (size_t plane = 0; plane < shape.planes(); ++plane) {
    if (int8) {
      const Grid grid(shape, plane, count);
      for (size_t i = 0; i < count; ++i) contents.read(plane, tokens[i].slot, &numbers[i * grid.width]);
      quantisePlane(grid, numbers.data(), writer.extend(grid.int8Bytes()));
      continue;
    }
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(writer.extend(shape.slotBytes()), contents.storage.at(plane, tokens[i].slot),
                  shape.slotBytes());
    }
  }
  return {run.frame, timeMs, count, contents.keySum(tokens, count), writer.finish()};
}

CheckedBlock checkBlock(const Contents& contents, const Bytes& bytes, const std::string& name) {
  const KvShape& shape = contents.shape();
  RecordReader reader(kBlockFormat, bytes, name);
  reader.expectShape(shape);
  const uint32_t precision = reader.get<uint32_t>();
  const size_t tokens = reader.get<uint32_t>();
  const int64_t frame = reader.get<int64_t>();
  reader.require(precision <= 1, "its precision is unknown");
  reader.require(tokens >= 1 && tokens <= kMaxFrameTokens, "its token count is out of range");
  reader.require(frame >= 0 && frame <= kMaxFrame, "its frame is out of range");
  reader.require(std::fabs(reader.get<double>()) <= kMaxFrame, "its time is out of range");

  CheckedBlock block{frame, tokens, precision == 1, {}};
  for (size_t plane = 0; plane < shape.planes(); ++plane) {
    if (block.int8) {
      block.planes.push_back(checkInt8Plane(reader, Grid(shape, plane, tokens)));
    } else {
      block.planes.push_back(reader.take(tokens * shape.slotBytes()));
      contents.storage.checkNumbers(name, {block.planes.back(), tokens * shape.slotBytes()});
    }
  }
  reader.expectEnd();
  return block;
}

void unpackBlock(const CheckedBlock& block, KvStorage& storage, size_t firstSlot) {
  const KvShape& shape = storage.shape();
  for (size_t plane = 0; plane < shape.planes(); ++plane) {
    uint8_t* out = storage.at(plane, firstSlot);
    if (block.int8) {
      expandPlane(Grid(shape, plane, block.tokens), block.planes[plane], shape.bytesPerValue, out);
    } else {
      std::memcpy(out, block.planes[plane], block.tokens * shape.slotBytes());
    }
  }
}

}  // namespace lookback

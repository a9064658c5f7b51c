#include "stream/contents.h"

#include <algorithm>
#include <cstring>

#include "stream/in-halves.h"
#include "stream/numbers.h"

namespace lookback {
namespace {

// One core cannot fill the memory bus, but a smaller copy does not pay for a thread.
constexpr size_t kSharedCopyBytes = 1 << 20;

template <typename Copy>
void copyInPlanes(Range planes, size_t bytesPerPlane, Copy copy) {
  const auto copyPart = [&](Range part) {
    for (size_t i = part.begin; i < part.end; ++i) copy(planes.begin + i);
  };
  if (planes.size() * bytesPerPlane < kSharedCopyBytes) return copyPart({0, planes.size()});
  inHalves(planes.size(), copyPart);
}

}  // namespace

Contents::Contents(const Kernels& kernels, const Settings& settings)
    : kernels(kernels),
      storage(kernels, settings.planeShape()),
      ledger(settings),
      perHead_(settings.perHead()) {
  const size_t mostTokens = settings.restingSlots() + settings.shape.maxFrameTokens;
  for (Track& track : ledger.tracks) track.reserve(mostTokens);
  if (!perHead_) unitKeys_.reserve(mostTokens * shape().slotValues());
}

Contents::Rows Contents::rowsOf(size_t track) const {
  if (!perHead_) return {{0, shape().planes()}, 0, shape().slotBytes()};
  const size_t layer = track / shape().kvHeads;
  const size_t headBytes = shape().headDim * shape().bytesPerValue;
  return {{2 * layer, 2 * layer + 2}, track % shape().kvHeads * headBytes, headBytes};
}

std::vector<float> Contents::keySum(const Token* tokens, size_t count) const {
  std::vector<float> sum(shape().slotValues());
  for (const Token* token = tokens; token < tokens + count; ++token) {
    if (token->kind != TokenKind::kVisual) continue;
    const float* unit = unitKey(*token);
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += unit[i];
  }
  return sum;
}

void Contents::read(size_t plane, size_t slot, float* out) const {
  readFloats(storage.at(plane, slot), shape().bytesPerValue, shape().slotValues(), out);
}

void Contents::add(const FreshKv& fresh, const std::vector<TokenKind>& kinds, int64_t frame, double timeMs) {
  std::vector<uint16_t> places;
  for (size_t place = 0; place < kinds.size(); ++place) {
    if (kinds[place] != TokenKind::kPassing) places.push_back(place);
  }
  for (size_t index = 0; index < ledger.tracks.size(); ++index) {
    Track& track = ledger.tracks[index];
    const Rows rows = rowsOf(index);
    copyInPlanes(rows.planes, places.size() * rows.bytes, [&](size_t plane) {
      for (size_t i = 0; i < places.size(); ++i) {
        std::memcpy(storage.at(plane, track.size() + i) + rows.offsetBytes,
                    fresh.plane(plane).data + places[i] * shape().slotBytes() + rows.offsetBytes, rows.bytes);
      }
    });
    for (const uint16_t place : places) {
      track.push_back({frame, static_cast<uint32_t>(track.size()), place, kinds[place]});
    }
  }
  measureKeys(ledger.slots() - places.size());
  ledger.lastFrame = frame;
  if (frame != kPromptFrame && !places.empty()) {
    ledger.frames.push_back({frame, timeMs, places.size() * ledger.tracks.size()});
  }
}

void Contents::measureKeys(size_t firstSlot) {
  if (perHead_) return;
  const size_t width = shape().slotValues();
  keyLengths_.resize(ledger.slots());
  unitKeys_.resize(keyLengths_.size() * width);
  for (size_t slot = firstSlot; slot < keyLengths_.size(); ++slot) {
    read(0, slot, &unitKeys_[slot * width]);
    keyLengths_[slot] = makeUnit(&unitKeys_[slot * width], width);
  }
}

void Contents::evict(size_t track, const std::vector<size_t>& indices) {
  if (indices.empty()) return;
  const std::vector<SlotMove> moves = ledger.evict(track, indices);
  const size_t survivors = ledger.tracks[track].size();
  const Rows rows = rowsOf(track);
  copyInPlanes(rows.planes, moves.size() * rows.bytes, [&](size_t plane) {
    const auto row = [&](size_t slot) { return storage.at(plane, slot) + rows.offsetBytes; };
    for (const auto [from, to] : moves) std::memcpy(row(to), row(from), rows.bytes);
    if (!perHead_) return;
    for (size_t i = 0; i < indices.size(); ++i) std::memset(row(survivors + i), 0, rows.bytes);
  });
  if (perHead_) return;
  const size_t width = shape().slotValues();
  for (const auto [from, to] : moves) {
    std::copy_n(&unitKeys_[from * width], width, &unitKeys_[to * width]);
    keyLengths_[to] = keyLengths_[from];
  }
}

void Contents::mergeValues(const Token& survivor, const Token& other) {
  const size_t width = shape().slotValues();
  std::vector<float> mean(width), second(width);
  for (size_t plane = 1; plane < shape().planes(); plane += 2) {
    read(plane, survivor.slot, mean.data());
    read(plane, other.slot, second.data());
    // In double, where the sum cannot overflow.
    for (size_t i = 0; i < width; ++i) mean[i] = static_cast<float>((double{mean[i]} + second[i]) / 2);
    writeFloats(mean.data(), width, shape().bytesPerValue, storage.at(plane, survivor.slot));
  }
}

void Contents::vacate(size_t firstSlot, size_t count) {
  if (!perHead_) return;
  for (size_t plane = 0; plane < shape().planes(); ++plane) {
    std::memset(storage.at(plane, firstSlot), 0, count * shape().slotBytes());
  }
}

void Contents::release() {
  storage.dropPages();
  for (Track& track : ledger.tracks) track = Track();
  ledger.frames = std::vector<Frame>();
  unitKeys_ = std::vector<float>();
  keyLengths_ = std::vector<double>();
}

}  // namespace lookback

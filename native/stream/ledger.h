// Which token is in which slot. It holds no keys or values.
#pragma once

#include <cstdint>
#include <vector>

#include "stream/policy.h"

namespace lookback {

enum class TokenKind : uint8_t { kPassing, kMarker, kVisual };

constexpr int64_t kPromptFrame = -1;
constexpr int64_t kNoFrame = -2;
// Number.MAX_SAFE_INTEGER, which also bounds a time.
constexpr int64_t kMaxFrame = (int64_t{1} << 53) - 1;

struct Token {
  int64_t frame;
  uint32_t slot;
  uint16_t place;
  TokenKind kind;
};

// The tokens of one head, or of all heads at once, in time order. Their slots are 0 to size - 1, shuffled.
using Track = std::vector<Token>;

struct Frame {
  int64_t number;
  double timeMs;
  // Summed over the tracks.
  size_t tokens;
};

// Indices into a track.
struct Range {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

// One frame's tokens outside the sink, as they stand until the next eviction.
struct FrameRun {
  int64_t frame;
  Range range;
  bool isRecent;
  Track visual;
};

struct SlotMove {
  uint32_t from;
  uint32_t to;
};

struct Ledger {
  explicit Ledger(const Settings& settings);

  // The mean and the longest of the tracks.
  size_t tokens() const;
  size_t slots() const;
  size_t meanOverTracks(size_t total) const { return (total + tracks.size() - 1) / tracks.size(); }
  // Where `frames` has this one, or would have it.
  size_t frameIndex(int64_t frame) const;
  bool holds(int64_t frame) const;
  int64_t firstRecentFrame() const;
  // The sink is before it, and the recent frames are after it.
  Range mutableRange(const Track& track) const;
  // Of the first track, oldest first, without the opening prompt.
  std::vector<FrameRun> frameRuns() const;

  // Removes the tokens at these rising indices, and gives their slots to the tokens in the last ones.
  std::vector<SlotMove> evict(size_t track, const std::vector<size_t>& indices);
  // Not part of `evict`, so that `frames` keeps its indices while a policy runs.
  void forgetEmptyFrames();

  size_t sinkTokens;
  size_t recentFrames;
  std::vector<Track> tracks;
  std::vector<Frame> frames;
  int64_t lastFrame = kNoFrame;
};

// The index of the first token that belongs to this frame or a later one.
size_t firstTokenFrom(const Track& track, int64_t frame);

}  // namespace lookback

#include "stream/ledger.h"

#include <algorithm>

namespace lookback {

size_t firstTokenFrom(const Track& track, int64_t frame) {
  const auto isEarlier = [&](const Token& token) { return token.frame < frame; };
  return std::partition_point(track.begin(), track.end(), isEarlier) - track.begin();
}

Ledger::Ledger(const Settings& settings)
    : sinkTokens(settings.policy.sinkTokens),
      recentFrames(settings.policy.recentFrames),
      tracks(settings.tracks()) {}

size_t Ledger::tokens() const {
  size_t total = 0;
  for (const Track& track : tracks) total += track.size();
  return meanOverTracks(total);
}

size_t Ledger::slots() const {
  size_t longest = 0;
  for (const Track& track : tracks) longest = std::max(longest, track.size());
  return longest;
}

size_t Ledger::frameIndex(int64_t frame) const {
  const auto isEarlier = [&](const Frame& other) { return other.number < frame; };
  return std::partition_point(frames.begin(), frames.end(), isEarlier) - frames.begin();
}

bool Ledger::holds(int64_t frame) const {
  const size_t index = frameIndex(frame);
  return index < frames.size() && frames[index].number == frame;
}

int64_t Ledger::firstRecentFrame() const {
  if (recentFrames == 0) return kMaxFrame + 1;
  return frames.size() <= recentFrames ? 0 : frames[frames.size() - recentFrames].number;
}

Range Ledger::mutableRange(const Track& track) const {
  const size_t begin = std::min(sinkTokens, track.size());
  return {begin, std::max(begin, firstTokenFrom(track, firstRecentFrame()))};
}

std::vector<FrameRun> Ledger::frameRuns() const {
  const Track& track = tracks[0];
  const int64_t firstRecent = firstRecentFrame();
  std::vector<FrameRun> runs;
  size_t end = std::max(sinkTokens, firstTokenFrom(track, 0));
  while (end < track.size()) {
    const size_t begin = end;
    const int64_t frame = track[begin].frame;
    while (end < track.size() && track[end].frame == frame) ++end;
    Track visual;
    visual.reserve(end - begin);
    for (size_t i = begin; i < end; ++i) {
      if (track[i].kind == TokenKind::kVisual) visual.push_back(track[i]);
    }
    runs.push_back({frame, {begin, end}, frame >= firstRecent, std::move(visual)});
  }
  return runs;
}

std::vector<SlotMove> Ledger::evict(size_t trackIndex, const std::vector<size_t>& indices) {
  Track& track = tracks[trackIndex];
  const size_t survivors = track.size() - indices.size();
  std::vector<SlotMove> moves;
  for (const size_t index : indices) {
    const Token& token = track[index];
    // Two threads may each be evicting from a track of their own.
    if (token.frame != kPromptFrame)
      __atomic_fetch_sub(&frames[frameIndex(token.frame)].tokens, 1, __ATOMIC_RELAXED);
    if (token.slot < survivors) moves.push_back({0, token.slot});
  }

  auto evicted = indices.begin();
  auto move = moves.begin();
  size_t kept = 0;
  for (size_t i = 0; i < track.size(); ++i) {
    if (evicted != indices.end() && *evicted == i) {
      ++evicted;
      continue;
    }
    Token& token = track[kept++] = track[i];
    if (token.slot < survivors) continue;
    move->from = token.slot;
    token.slot = move->to;
    ++move;
  }
  track.resize(survivors);
  return moves;
}

void Ledger::forgetEmptyFrames() {
  const auto isEmpty = [](const Frame& frame) { return frame.tokens == 0; };
  frames.erase(std::remove_if(frames.begin(), frames.end(), isEmpty), frames.end());
}

}  // namespace lookback

#include "stream/state.h"

#include <algorithm>
#include <cmath>

#include "stream/record.h"

namespace lookback {
namespace {

constexpr RecordFormat kStateFormat{"LBKS", 1, "the saved state of a stream cache"};
constexpr size_t kStateHeaderBytes = 44, kSavedFrameBytes = 16, kSavedTokenBytes = 11;

void readFrames(RecordReader& reader, Ledger& ledger) {
  ledger.lastFrame = reader.get<int64_t>();
  reader.require(ledger.lastFrame >= kNoFrame && ledger.lastFrame <= kMaxFrame,
                 "its last frame is out of range");
  int64_t previous = kPromptFrame;
  for (uint32_t left = reader.get<uint32_t>(); left > 0; --left) {
    const Frame frame{reader.get<int64_t>(), reader.get<double>(), 0};
    reader.require(frame.number > previous && frame.number <= ledger.lastFrame,
                   "its frames are out of order");
    reader.require(std::fabs(frame.timeMs) <= kMaxFrame, "a time is out of range");
    ledger.frames.push_back(frame);
    previous = frame.number;
  }
}

void readTrack(RecordReader& reader, const Settings& settings, Ledger& ledger, Track& track) {
  const size_t count = reader.get<uint32_t>();
  reader.require(count <= settings.restingSlots(), "a head has more tokens than fit");
  reader.require(count == 0 || ledger.lastFrame != kNoFrame, "it has tokens from no prefill");
  track.reserve(settings.restingSlots() + settings.shape.maxFrameTokens);
  std::vector<bool> slotIsUsed(count);
  size_t inFrame = 0;
  while (track.size() < count) {
    const uint32_t entry = reader.get<uint32_t>();
    reader.require(entry <= ledger.frames.size(), "a token's frame is not listed");
    const Token token{entry == 0 ? kPromptFrame : ledger.frames[entry - 1].number, reader.get<uint32_t>(),
                      reader.get<uint16_t>(), reader.get<TokenKind>()};
    reader.require(token.slot < count && !slotIsUsed[token.slot], "a slot is out of range, or used twice");
    reader.require(token.kind == TokenKind::kMarker || token.kind == TokenKind::kVisual, "a kind is unknown");
    const bool startsFrame = track.empty() || token.frame > track.back().frame;
    reader.require(startsFrame || (token.frame == track.back().frame && token.place > track.back().place),
                   "its tokens are out of order");
    inFrame = startsFrame ? 1 : inFrame + 1;
    reader.require(entry == 0 || inFrame <= settings.shape.maxFrameTokens, "a frame is over maxFrameTokens");
    if (entry > 0) ++ledger.frames[entry - 1].tokens;
    slotIsUsed[token.slot] = true;
    track.push_back(token);
  }
}

bool pinsSameTokens(const Ledger& ledger, const Track& a, const Track& b) {
  const auto same = [](const Token& x, const Token& y) { return x.frame == y.frame && x.place == y.place; };
  const Range inA = ledger.mutableRange(a), inB = ledger.mutableRange(b);
  return std::equal(a.begin(), a.begin() + inA.begin, b.begin(), b.begin() + inB.begin, same) &&
         std::equal(a.begin() + inA.end, a.end(), b.begin() + inB.end, b.end(), same);
}

}  // namespace

std::vector<uint8_t> packState(const Settings& settings, const Ledger& ledger) {
  const size_t trackBytes = sizeof(uint32_t) + ledger.tokens() * kSavedTokenBytes;
  RecordWriter writer(kStateFormat, kStateHeaderBytes + ledger.frames.size() * kSavedFrameBytes +
                                        ledger.tracks.size() * trackBytes);
  writer.putShape(settings.planeShape());
  for (const size_t field :
       {settings.shape.budgetTokens, ledger.sinkTokens, ledger.recentFrames, ledger.tracks.size()}) {
    writer.put<uint32_t>(field);
  }
  writer.put(ledger.lastFrame);
  writer.put<uint32_t>(ledger.frames.size());
  for (const Frame& frame : ledger.frames) {
    writer.put(frame.number);
    writer.put(frame.timeMs);
  }
  for (const Track& track : ledger.tracks) {
    writer.put<uint32_t>(track.size());
    uint8_t* out = writer.extend(track.size() * kSavedTokenBytes);
    uint32_t entry = 0;
    for (const Token& token : track) {
      while (entry < ledger.frames.size() && ledger.frames[entry].number <= token.frame) ++entry;
      std::memcpy(out, &entry, 4);
      std::memcpy(out + 4, &token.slot, 4);
      std::memcpy(out + 8, &token.place, 2);
      std::memcpy(out + 10, &token.kind, 1);
      out += kSavedTokenBytes;
    }
  }
  return writer.finish();
}

Ledger unpackState(const Settings& settings, const Bytes& bytes) {
  RecordReader reader(kStateFormat, bytes, "state");
  Ledger ledger(settings);
  reader.expectShape(settings.planeShape());
  reader.expect("budgetTokens", settings.shape.budgetTokens);
  reader.expect("sinkTokens", ledger.sinkTokens);
  reader.expect("recentFrames", ledger.recentFrames);
  reader.expect("separate head budgets", ledger.tracks.size());
  readFrames(reader, ledger);
  for (Track& track : ledger.tracks) readTrack(reader, settings, ledger, track);
  reader.expectEnd();

  reader.require(ledger.tokens() <= settings.shape.budgetTokens, "it is over the budget");
  for (const Frame& frame : ledger.frames) reader.require(frame.tokens > 0, "a frame has no tokens");
  for (const Track& track : ledger.tracks) {
    reader.require(pinsSameTokens(ledger, ledger.tracks[0], track),
                   "its heads differ in the sink or recent frames");
  }
  return ledger;
}

}  // namespace lookback

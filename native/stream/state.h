// A saved ledger. It is a record (record.h) with the letters "LBKS". Version 1 has these fields:
//
//   4 u32  layers, kvHeads, headDim, bytesPerValue
//   4 u32  budgetTokens, sinkTokens, recentFrames, tracks (1, or layers * kvHeads)
//   i64    the last frame appended: -1 for the opening prompt, -2 for none
//   u32    frames, then for each, oldest first: i64 number, f64 timeMs
//
// Then, for each track (by layer, then head): u32 tokens, and for each in time order:
//
//   u32    its frame: 0 for the opening prompt, or 1 + an index into the list above
//   u32    slot
//   u16    place in its prefill
//   u8     kind: 1 marker, 2 visual
#pragma once

#include <vector>

#include "stream/ledger.h"

namespace lookback {

std::vector<uint8_t> packState(const Settings& settings, const Ledger& ledger);
// Throws unless the ledger keeps every rule that a cache with these settings relies on.
Ledger unpackState(const Settings& settings, const Bytes& bytes);

}  // namespace lookback

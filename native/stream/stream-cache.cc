#include "stream/stream-cache.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <string>

#include "stream/state.h"

namespace lookback {

using std::invalid_argument;
using std::to_string;

StreamCache::StreamCache(const Kernels& kernels, const StreamShape& shape, const Policy& policy)
    : settings_(shape, policy), contents_(kernels, settings_), enforcer_(settings_) {}

void StreamCache::requireUnreleased() const {
  if (released_) throw invalid_argument("this cache has been released");
}

void StreamCache::requireReady() const {
  requireUnreleased();
  const auto due = std::find(layerIsDue_.begin(), layerIsDue_.end(), true);
  if (due != layerIsDue_.end() && ledger().slots() > 0) {
    throw invalid_argument("layer " + to_string(due - layerIsDue_.begin()) + " has not been restored yet");
  }
}

void StreamCache::requireView() const {
  requireReady();
  if (!viewIsOpen_) throw invalid_argument("no view is open");
}

void StreamCache::requireSpareSlots(size_t viewSlots) const {
  if (viewSlots <= settings_.shape.viewTokens) return;
  throw invalid_argument("the view needs " + to_string(viewSlots) + " spare slots, but viewTokens is " +
                         to_string(settings_.shape.viewTokens));
}

Numbering StreamCache::numbering() const {
  requireReady();
  return {ledger(), view_};
}

std::vector<float> StreamCache::keySums() const {
  requireReady();
  if (settings_.perHead()) throw invalid_argument("per-head budgets have no key sums");
  const Track& track = ledger().tracks[0];
  std::vector<float> sums;
  for (const Frame& frame : ledger().frames) {
    const std::vector<float> sum =
        contents_.keySum(&track[firstTokenFrom(track, frame.number)], frame.tokens);
    sums.insert(sums.end(), sum.begin(), sum.end());
  }
  return sums;
}

size_t StreamCache::checkTokens(const Prefill& prefill) const {
  const bool isPrompt = prefill.frame == kPromptFrame;
  if (prefill.frame <= ledger().lastFrame) {
    throw invalid_argument(isPrompt ? "frame: the opening prompt must come first, and only once"
                                    : "frame: expected a number above " + to_string(ledger().lastFrame) +
                                          ", got " + to_string(prefill.frame));
  }
  const size_t tokens = storage().checkFresh(prefill.kv);
  if (prefill.kinds.size() != tokens || tokens > kMaxPrefillTokens) {
    throw invalid_argument("kinds: expected one for each of " + to_string(tokens) + " tokens, at most " +
                           to_string(kMaxPrefillTokens) + ", got " + to_string(prefill.kinds.size()));
  }
  size_t kept = 0;
  for (const TokenKind kind : prefill.kinds) {
    if (kind > TokenKind::kVisual) {
      throw invalid_argument("kinds: expected 0, 1 or 2, got " + to_string(static_cast<int>(kind)));
    }
    kept += kind != TokenKind::kPassing;
  }
  const size_t most = isPrompt ? settings_.shape.budgetTokens : settings_.shape.maxFrameTokens;
  if (kept > most) {
    throw invalid_argument("kinds: " + to_string(kept) + " tokens are kept, but " +
                           (isPrompt ? "budgetTokens" : "maxFrameTokens") + " is " + to_string(most));
  }
  return kept;
}

void StreamCache::checkAttention(const Prefill& prefill, bool isNeeded) const {
  if (!prefill.attention) {
    if (isNeeded) throw invalid_argument("attention: a heads step needs it once the budget is passed");
    return;
  }
  const std::vector<Bytes>& layers = *prefill.attention;
  if (layers.size() != settings_.shape.layers) {
    throw invalid_argument("attention: expected " + to_string(settings_.shape.layers) + " layers, got " +
                           to_string(layers.size()));
  }
  const size_t count = settings_.shape.kvHeads * (ledger().slots() + prefill.kinds.size());
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    if (layers[layer].size != count * sizeof(float)) {
      throw invalid_argument(itemName("attention", layer) + ": expected " + to_string(count) +
                             " values for [kvHeads, slots + tokens], got " +
                             to_string(layers[layer].size / sizeof(float)));
    }
    if (!contents_.kernels.allFiniteFloats(layers[layer].data, count)) {
      throw invalid_argument(itemName("attention", layer) + ": expected finite numbers, got NaN or infinity");
    }
  }
}

void StreamCache::checkWorths(const Prefill& prefill, bool isNeeded) const {
  if (!prefill.worths) {
    if (isNeeded) throw invalid_argument("worths: a worth step needs them once the budget is passed");
    return;
  }
  const size_t count = ledger().frames.size() + 1;
  if (prefill.worths->size() != count) {
    throw invalid_argument("worths: expected " + to_string(count) +
                           " values for the held frames and this one, got " +
                           to_string(prefill.worths->size()));
  }
  for (const float worth : *prefill.worths) {
    if (!(worth > 0 && std::isfinite(worth)))
      throw invalid_argument("worths: expected finite numbers above 0");
  }
}

std::vector<Block> StreamCache::append(const Prefill& prefill) {
  requireReady();
  const bool overflows = enforcer_.overflows(ledger(), checkTokens(prefill));
  // The prompt always fits, so no step reads anything that comes with it.
  if (prefill.frame != kPromptFrame) {
    if (settings_.perHead()) checkAttention(prefill, overflows);
    if (settings_.has(StepKind::kWorth)) checkWorths(prefill, overflows);
  }
  const Attention attention{prefill.attention.value_or(std::vector<Bytes>()), ledger().slots(),
                            prefill.kinds.size()};

  closeView();
  layerIsDue_.clear();
  try {
    contents_.add(prefill.kv, prefill.kinds, prefill.frame, prefill.timeMs);
    return enforcer_.run(contents_, attention, prefill.worths.value_or(std::vector<float>()));
  } catch (const std::bad_alloc&) {
    // Half a step cannot be undone, and another frame might not fit after it.
    release();
    throw;
  }
}

void StreamCache::openView(std::optional<std::vector<int64_t>> frames, const std::vector<Bytes>& blocks) {
  requireReady();
  if (settings_.perHead() && !blocks.empty()) throw invalid_argument("blocks: per-head budgets take none");
  View view;
  view.frames = std::move(frames);
  if (view.frames) std::sort(view.frames->begin(), view.frames->end());
  std::map<int64_t, CheckedBlock> byFrame;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const CheckedBlock block = checkBlock(contents_, blocks[i], itemName("blocks", i));
    if (!byFrame.emplace(block.frame, block).second) {
      throw invalid_argument(itemName("blocks", i) + ": frame " + to_string(block.frame) + " is given twice");
    }
    view.blockTokens += block.tokens;
  }
  requireSpareSlots(view.blockTokens);

  closeView();
  size_t slot = ledger().slots();
  for (const auto& [frame, block] : byFrame) {
    unpackBlock(block, contents_.storage, slot);
    view.blocks.push_back({frame, block.tokens});
    slot += block.tokens;
  }
  view_ = std::move(view);
  viewIsOpen_ = true;
}

void StreamCache::extendView(const FreshKv& fresh) {
  requireView();
  const size_t tokens = storage().checkFresh(fresh);
  requireSpareSlots(view_.slots() + tokens);
  contents_.storage.write(fresh, slots());
  view_.ownTokens += tokens;
}

void StreamCache::truncateView(size_t ownTokens) {
  requireView();
  if (ownTokens > view_.ownTokens) {
    throw invalid_argument("ownTokens: expected 0 to " + to_string(view_.ownTokens) + ", got " +
                           to_string(ownTokens));
  }
  const size_t dropped = view_.ownTokens - ownTokens;
  view_.ownTokens = ownTokens;
  contents_.vacate(slots(), dropped);
}

void StreamCache::closeView() {
  contents_.vacate(ledger().slots(), view_.slots());
  view_ = View();
  viewIsOpen_ = false;
}

std::vector<uint8_t> StreamCache::saveState() {
  requireReady();
  closeView();
  return packState(settings_, ledger());
}

void StreamCache::restoreState(const Bytes& state) {
  requireUnreleased();
  if (ledger().lastFrame != kNoFrame) throw invalid_argument("state: only a new cache can be restored");
  Ledger restored = unpackState(settings_, state);
  layerIsDue_.assign(settings_.shape.layers, true);
  closeView();
  contents_.ledger = std::move(restored);
}

void StreamCache::restoreLayer(size_t layer, const Bytes& keys, const Bytes& values) {
  requireUnreleased();
  if (layer >= layerIsDue_.size() || !layerIsDue_[layer]) {
    throw invalid_argument("layer " + to_string(layer) + ": expected once, after restoreState");
  }
  const size_t bytes = ledger().slots() * storage().shape().slotBytes();
  for (const auto& [name, plane] : {std::pair{"keys", keys}, std::pair{"values", values}}) {
    if (plane.size != bytes) {
      throw invalid_argument(std::string(name) + ": expected " + to_string(bytes) +
                             " bytes for the restored slots, got " + to_string(plane.size));
    }
    storage().checkNumbers(name, plane);
  }
  std::copy_n(keys.data, bytes, storage().keys(layer));
  std::copy_n(values.data, bytes, storage().values(layer));
  if (layer == 0) contents_.measureKeys(0);
  layerIsDue_[layer] = false;
}

void StreamCache::release() {
  released_ = true;
  closeView();
  contents_.release();
  enforcer_.release();
}

}  // namespace lookback

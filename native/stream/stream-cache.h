// The KV cache of an endless stream. stream-cache.ts says what each call means. This class checks every
// argument before it changes anything, so that the parts under it can trust theirs.
#pragma once

#include <optional>
#include <vector>

#include "stream/enforcer.h"
#include "stream/view.h"

namespace lookback {

struct Prefill {
  FreshKv kv;
  // From kPromptFrame to kMaxFrame.
  int64_t frame;
  double timeMs;
  std::vector<TokenKind> kinds;
  std::optional<std::vector<Bytes>> attention;
  std::optional<std::vector<float>> worths;
};

class StreamCache {
 public:
  StreamCache(const Kernels& kernels, const StreamShape& shape, const Policy& policy);

  const Settings& settings() const { return settings_; }
  const KvStorage& storage() const { return contents_.storage; }
  const Ledger& ledger() const { return contents_.ledger; }
  size_t slots() const { return ledger().slots() + view_.slots(); }
  void requireUnreleased() const;
  // It holds until the next change.
  Numbering numbering() const;
  std::vector<float> keySums() const;

  std::vector<Block> append(const Prefill& prefill);

  void openView(std::optional<std::vector<int64_t>> frames, const std::vector<Bytes>& blocks);
  void extendView(const FreshKv& fresh);
  void truncateView(size_t ownTokens);
  void closeView();

  std::vector<uint8_t> saveState();
  void restoreState(const Bytes& state);
  void restoreLayer(size_t layer, const Bytes& keys, const Bytes& values);
  void release();

 private:
  void requireReady() const;
  void requireView() const;
  void requireSpareSlots(size_t viewSlots) const;
  // Returns how many tokens it keeps.
  size_t checkTokens(const Prefill& prefill) const;
  void checkAttention(const Prefill& prefill, bool isNeeded) const;
  void checkWorths(const Prefill& prefill, bool isNeeded) const;

  const Settings settings_;
  Contents contents_;
  Enforcer enforcer_;
  View view_;
  bool viewIsOpen_ = false;
  // The layers that a restored state still waits for.
  std::vector<bool> layerIsDue_;
  bool released_ = false;
};

}  // namespace lookback

// The ledger and the planes, kept in step. Callers have checked every argument.
#pragma once

#include <vector>

#include "kv/kv-storage.h"
#include "stream/ledger.h"

namespace lookback {

class Contents {
 public:
  Contents(const Kernels& kernels, const Settings& settings);

  const KvShape& shape() const { return storage.shape(); }

  // A layer-0 key with all heads end to end, as a direction and a length. Not for per-head budgets.
  const float* unitKey(const Token& token) const { return &unitKeys_[token.slot * shape().slotValues()]; }
  double keyLength(const Token& token) const { return keyLengths_[token.slot]; }
  float cosine(const Token& token, const float* unit) const {
    return kernels.dotFloats(unitKey(token), unit, shape().slotValues());
  }
  // Of the unit keys of the visual tokens among these.
  std::vector<float> keySum(const Token* tokens, size_t count) const;
  // One slot of one plane, as slotValues() floats.
  void read(size_t plane, size_t slot, float* out) const;

  // Adds all but the passing tokens to every track.
  void add(const FreshKv& fresh, const std::vector<TokenKind>& kinds, int64_t frame, double timeMs);
  // Takes rising indices.
  void evict(size_t track, const std::vector<size_t>& indices);
  // In every layer, the survivor's value becomes the mean of the two.
  void mergeValues(const Token& survivor, const Token& other);
  // Call it once the layer-0 keys from this slot on are written.
  void measureKeys(size_t firstSlot);
  // Frees the slots that a view used.
  void vacate(size_t firstSlot, size_t count);
  void release();

  const Kernels& kernels;
  KvStorage storage;
  Ledger ledger;

 private:
  // The part of each slot that belongs to a track.
  struct Rows {
    Range planes;
    size_t offsetBytes;
    size_t bytes;
  };
  Rows rowsOf(size_t track) const;

  // A short head's spare rows are read, and masked. They are kept at zero, so that no history shows in them.
  const bool perHead_;
  std::vector<float> unitKeys_;
  std::vector<double> keyLengths_;
};

}  // namespace lookback

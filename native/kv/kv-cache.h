// A decoder's KV cache under a token budget. Live tokens fill the first slots, oldest first. Keys are
// unrotated, so a token's position is its slot and eviction needs no correction. A call that throws
// changes nothing.
#pragma once

#include "kv/kv-storage.h"

namespace lookback {

class KvCache {
 public:
  KvCache(const Kernels& kernels, const KvShape& shape) : storage_(kernels, shape) {}

  const KvStorage& storage() const { return storage_; }
  size_t length() const { return length_; }
  size_t sinkTokens() const { return sinkTokens_; }

  // Everything held now is never evicted.
  void markSink() { sinkTokens_ = length_; }
  // Evicts the oldest tokens outside the sink until `tokens` more fit, and returns how many went.
  size_t makeRoom(size_t tokens);
  // Makes room first.
  void append(const FreshKv& fresh);
  void truncate(size_t length);
  void clear() { length_ = sinkTokens_ = 0; }

 private:
  KvStorage storage_;
  size_t length_ = 0;
  size_t sinkTokens_ = 0;
};

}  // namespace lookback

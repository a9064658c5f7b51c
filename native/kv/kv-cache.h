// A decoder's KV cache under a token budget. Keys are unrotated, so a token's position is its slot
// and eviction needs no correction. A call that throws changes nothing.
#pragma once

#include <memory>
#include <vector>

#include "kernels/kernels.h"
#include "kv/kv-storage.h"
#include "kv/policy.h"

namespace lookback {

class KvCache {
 public:
  KvCache(const Kernels& kernels, const KvShape& shape, std::unique_ptr<EvictionPolicy> policy);

  const KvStorage& storage() const { return storage_; }
  size_t sinkTokens() const { return sinkTokens_; }

  // Everything held now is never evicted.
  void markSink() { sinkTokens_ = storage_.length(); }
  // Evicts until `tokens` more fit, and returns how many went.
  size_t makeRoom(size_t tokens);
  // Takes one [tokens, kvHeads, headDim] block for each layer, and makes room for it.
  void append(const std::vector<Bytes>& keys, const std::vector<Bytes>& values);
  void truncate(size_t length);
  void clear();

 private:
  void checkBlocks(const char* name, const std::vector<Bytes>& blocks, size_t expectedBytes) const;

  const Kernels& kernels_;
  KvStorage storage_;
  std::unique_ptr<EvictionPolicy> policy_;
  size_t sinkTokens_ = 0;
};

}  // namespace lookback

#include "kv/kv-cache.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

namespace lookback {

using std::to_string;

KvCache::KvCache(const Kernels& kernels, const KvShape& shape, std::unique_ptr<EvictionPolicy> policy)
    : kernels_(kernels), storage_(shape), policy_(std::move(policy)) {}

size_t KvCache::makeRoom(size_t tokens) {
  const size_t capacity = storage_.shape().capacityTokens;
  if (tokens > capacity - sinkTokens_) {
    throw std::invalid_argument(to_string(tokens) + " tokens can never fit in a cache of " +
                                to_string(capacity) + " with a sink of " + to_string(sinkTokens_));
  }
  if (storage_.length() + tokens <= capacity) return 0;

  const size_t excess = storage_.length() + tokens - capacity;
  const std::vector<double> scores = policy_->score(storage_);
  std::vector<size_t> slots(storage_.length() - sinkTokens_);
  std::iota(slots.begin(), slots.end(), sinkTokens_);
  std::nth_element(slots.begin(), slots.begin() + excess, slots.end(), [&](size_t a, size_t b) {
    return scores[a] != scores[b] ? scores[a] < scores[b] : a < b;
  });
  slots.resize(excess);
  std::sort(slots.begin(), slots.end());
  storage_.remove(slots);
  return excess;
}

void KvCache::append(const std::vector<Bytes>& keys, const std::vector<Bytes>& values) {
  const KvShape& shape = storage_.shape();
  if (keys.size() != shape.layers || values.size() != shape.layers) {
    throw std::invalid_argument("expected keys and values for " + to_string(shape.layers) + " layers, got " +
                                to_string(keys.size()) + " and " + to_string(values.size()));
  }
  const size_t bytes = keys[0].size;
  if (bytes % shape.slotBytes() != 0) {
    throw std::invalid_argument("keys[0]: expected whole tokens of " + to_string(shape.slotBytes()) +
                                " bytes, got " + to_string(bytes) + " bytes");
  }
  checkBlocks("keys", keys, bytes);
  checkBlocks("values", values, bytes);
  const size_t tokens = bytes / shape.slotBytes();
  makeRoom(tokens);
  storage_.append(keys, values, tokens);
}

void KvCache::checkBlocks(const char* name, const std::vector<Bytes>& blocks, size_t expectedBytes) const {
  const size_t width = storage_.shape().bytesPerValue;
  const auto allFinite = width == 2 ? kernels_.allFiniteHalves : kernels_.allFiniteFloats;
  for (size_t layer = 0; layer < blocks.size(); ++layer) {
    const Bytes& block = blocks[layer];
    const auto refuse = [&](const std::string& problem) {
      throw std::invalid_argument(std::string(name) + "[" + to_string(layer) + "]: " + problem);
    };
    if (block.size != expectedBytes) {
      refuse("expected " + to_string(expectedBytes) + " bytes like keys[0], got " + to_string(block.size));
    }
    // Eviction would move such tokens before they were read.
    if (storage_.overlaps(block)) refuse("expected a copy, got a view of this cache");
    if (!allFinite(block.data, block.size / width)) refuse("expected finite numbers, got NaN or infinity");
  }
}

void KvCache::truncate(size_t length) {
  if (length < sinkTokens_ || length > storage_.length()) {
    throw std::invalid_argument("length: expected " + to_string(sinkTokens_) + " (the sink) to " +
                                to_string(storage_.length()) + ", got " + to_string(length));
  }
  storage_.truncate(length);
}

void KvCache::clear() {
  sinkTokens_ = 0;
  storage_.truncate(0);
}

}  // namespace lookback

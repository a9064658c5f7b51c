#include "kv/kv-cache.h"

#include <stdexcept>
#include <string>

namespace lookback {

using std::to_string;

size_t KvCache::makeRoom(size_t tokens) {
  const size_t capacity = storage_.shape().capacityTokens;
  if (tokens > capacity - sinkTokens_) {
    throw std::invalid_argument(to_string(tokens) + " tokens can never fit in a cache of " +
                                to_string(capacity) + " with a sink of " + to_string(sinkTokens_));
  }
  if (length_ + tokens <= capacity) return 0;

  const size_t excess = length_ + tokens - capacity;
  length_ -= excess;
  storage_.moveSlots(sinkTokens_ + excess, sinkTokens_, length_ - sinkTokens_);
  return excess;
}

void KvCache::append(const FreshKv& fresh) {
  const size_t tokens = storage_.checkFresh(fresh);
  makeRoom(tokens);
  storage_.write(fresh, length_);
  length_ += tokens;
}

void KvCache::truncate(size_t length) {
  if (length < sinkTokens_ || length > length_) {
    throw std::invalid_argument("length: expected " + to_string(sinkTokens_) + " (the sink) to " +
                                to_string(length_) + ", got " + to_string(length));
  }
  length_ = length;
}

}  // namespace lookback

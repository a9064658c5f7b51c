#pragma once

#include <future>

#include "stream/ledger.h"

namespace lookback {

// Calls `work(range)` for each half of 0 to `count`, at the same time. The decoder's threads are idle while a
// policy runs. With no thread to be had, it runs in turn.
template <typename Work>
void inHalves(size_t count, Work work) {
  if (count < 2) return work(Range{0, count});
  auto firstHalf = std::async(std::launch::async | std::launch::deferred, work, Range{0, count / 2});
  work(Range{count / 2, count});
  firstHalf.get();
}

}  // namespace lookback

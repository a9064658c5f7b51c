#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace lookback {

// The highest score goes first. Of equals, the lower frame does, and then the lower index.
struct Candidate {
  double score;
  int64_t frame;
  size_t index;

  bool operator<(const Candidate& other) const {
    if (score != other.score) return score > other.score;
    return frame != other.frame ? frame < other.frame : index < other.index;
  }
};

// Keeps the first few of many candidates. A step removes few, so a heap turns most away in one comparison.
// It also stays in bounds on NaN, which a caller can write into the live memory.
class Shortlist {
 public:
  explicit Shortlist(size_t limit) : limit_(limit) {}

  void offer(const Candidate& candidate) {
    if (heap_.size() < limit_ || (limit_ > 0 && candidate < heap_.front())) admit(candidate);
  }

  // Call one of these, once.
  std::vector<Candidate> takeUnordered() { return std::move(heap_); }
  std::vector<Candidate> takeInOrder() {
    std::sort_heap(heap_.begin(), heap_.end());
    return std::move(heap_);
  }

 private:
  void admit(Candidate candidate) {
    if (heap_.size() == limit_) {
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
    }
    heap_.push_back(candidate);
    std::push_heap(heap_.begin(), heap_.end());
  }

  size_t limit_;
  std::vector<Candidate> heap_;
};

}  // namespace lookback

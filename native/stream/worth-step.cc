#include "stream/worth-step.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "stream/reducers.h"

namespace lookback {

void reduceByWorth(Contents& contents, const Step& step, Scorer& scorer, const std::vector<float>& worths,
                   size_t count) {
  Eviction eviction(contents);
  std::vector<Track> left(eviction.runs.size());
  // Worth for each token, and the run: so the oldest comes first among equals.
  std::set<std::pair<double, size_t>> queue;
  const auto enqueue = [&](size_t run) {
    const double worth = worths[contents.ledger.frameIndex(eviction.runs[run].frame)];
    queue.emplace(left[run].empty() ? INFINITY : worth / left[run].size(), run);
  };
  for (size_t run = 0; run < left.size() && !eviction.runs[run].isRecent; ++run) {
    left[run] = eviction.runs[run].visual;
    enqueue(run);
  }

  for (size_t gone = 0; gone < count && !queue.empty();) {
    const size_t run = queue.begin()->second;
    queue.erase(queue.begin());
    Track& visual = left[run];
    if (visual.size() <= std::max<size_t>(step.smallFrameTokens, 1)) {
      gone += eviction.takeWhole(eviction.runs[run]);
      continue;
    }
    const Scores& scores = scorer.score(contents, visual);
    const size_t index = std::max_element(scores.begin(), scores.end()) - scores.begin();
    eviction.take(visual[index]);
    visual.erase(visual.begin() + index);
    ++gone;
    enqueue(run);
  }
  eviction.apply();
}

}  // namespace lookback

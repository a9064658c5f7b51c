// The scorers of EgoStream's intra-frame and inter-frame policies, and the one that a worth step thins by.
// A scorer only scores: reducers.h picks the tokens, and enforcer.h keeps the budget.
#pragma once

#include <map>
#include <vector>

#include "stream/contents.h"
#include "stream/matches.h"

namespace lookback {

using Scores = std::vector<double>;

// Scores for one step. It remembers them, because most frames do not change from one call to the next.
class Scorer {
 public:
  explicit Scorer(const Step& step) : step_(step) {}

  // For one frame's mutable visual tokens, of which there is at least one. The highest goes first.
  // An intra step's pair scorer gives a score for each token and its follower; the rest, one for each token.
  // An inter step compares with `next`, and gives no scores if that is null.
  const Scores& score(const Contents& contents, const Track& visual, const Track* next = nullptr);
  // The scores of each of these runs, or null for one that is recent or has no visual tokens.
  std::vector<const Scores*> scoreAll(const Contents& contents, const std::vector<FrameRun>& runs);
  void forgetEvicted(const Ledger& ledger);

 private:
  // A frame changes only by losing tokens, so the counts say whether the scores still hold.
  struct Memo {
    size_t tokens = 0;
    int64_t nextFrame = kNoFrame;
    size_t nextTokens = 0;
    Scores scores;
    Matches matches;
  };

  Scores compute(const Contents& contents, const Track& visual, const Track* next, Matches& matches) const;

  Step step_;
  std::map<int64_t, Memo> memos_;
};

}  // namespace lookback

#include "stream/reducers.h"

#include <algorithm>
#include <numeric>

#include "stream/shortlist.h"

namespace lookback {
namespace {

// Pair and inter-frame steps choose among this many candidates for each token to remove.
constexpr size_t kCandidatesPerToken = 8;

// A candidate's `frame` is the index of its run.
std::vector<Candidate> rank(const std::vector<const Scores*>& scores, size_t limit) {
  Shortlist shortlist(limit);
  for (size_t run = 0; run < scores.size(); ++run) {
    if (scores[run] == nullptr) continue;
    for (size_t i = 0; i < scores[run]->size(); ++i) {
      shortlist.offer({(*scores[run])[i], static_cast<int64_t>(run), i});
    }
  }
  return shortlist.takeInOrder();
}

void takeFromPairs(Contents& contents, Eviction& eviction, const std::vector<Candidate>& pairs,
                   const Step& step, size_t count) {
  std::vector<bool> slotIsPaired(contents.ledger.slots());
  for (const Candidate& pair : pairs) {
    const Track& visual = eviction.runs[pair.frame].visual;
    const Token& goes = visual[pair.index + step.keepOld];
    const Token& stays = visual[pair.index + !step.keepOld];
    if (slotIsPaired[goes.slot] || slotIsPaired[stays.slot]) continue;
    slotIsPaired[goes.slot] = slotIsPaired[stays.slot] = true;
    if (step.merge) contents.mergeValues(stays, goes);
    eviction.take(goes);
    if (--count == 0) return;
  }
}

void takeTokens(Eviction& eviction, const std::vector<Candidate>& candidates, size_t floorTokens,
                size_t count) {
  std::vector<size_t> taken(eviction.runs.size());
  for (const Candidate& candidate : candidates) {
    const Track& visual = eviction.runs[candidate.frame].visual;
    if (visual.size() - taken[candidate.frame] <= floorTokens) continue;
    ++taken[candidate.frame];
    eviction.take(visual[candidate.index]);
    if (--count == 0) return;
  }
}

}  // namespace

size_t Eviction::takeWhole(const FrameRun& run) {
  size_t added = 0;
  for (size_t i = run.range.begin; i < run.range.end; ++i) {
    const Token& token = contents_.ledger.tracks[0][i];
    added += !takes(token);
    take(token);
  }
  return added;
}

void Eviction::apply() {
  const auto goes = [&](const Token& token) { return takes(token); };
  std::vector<size_t> indices;
  for (const FrameRun& run : runs) {
    if (!run.visual.empty() && std::all_of(run.visual.begin(), run.visual.end(), goes)) takeWhole(run);
    for (size_t i = run.range.begin; i < run.range.end; ++i) {
      if (takes(contents_.ledger.tracks[0][i])) indices.push_back(i);
    }
  }
  contents_.evict(0, indices);
}

void reduceByScore(Contents& contents, const Step& step, Scorer& scorer, size_t count) {
  Eviction eviction(contents);
  const std::vector<const Scores*> scores = scorer.scoreAll(contents, eviction.runs);
  if (step.kind == StepKind::kInter) {
    takeTokens(eviction, rank(scores, kCandidatesPerToken * count), 1, count);
  } else if (step.hasPairScorer()) {
    takeFromPairs(contents, eviction, rank(scores, kCandidatesPerToken * count), step, count);
  } else if (step.scorer == ScorerKind::kSinkAttention) {
    // Each frame can turn down one candidate, its last token.
    takeTokens(eviction, rank(scores, count + scores.size()), 1, count);
  } else {
    takeTokens(eviction, rank(scores, count), 0, count);
  }
  eviction.apply();
}

void dropSmallFrames(Contents& contents, size_t maxVisualTokens) {
  Eviction eviction(contents);
  for (const FrameRun& run : eviction.runs) {
    if (!run.isRecent && run.visual.size() <= maxVisualTokens) eviction.takeWhole(run);
  }
  eviction.apply();
}

std::vector<Block> offloadOldest(Contents& contents, bool int8, size_t count) {
  Eviction eviction(contents);
  std::vector<Block> blocks;
  size_t gone = 0;
  for (const FrameRun& run : eviction.runs) {
    if (run.isRecent || gone >= count) break;
    blocks.push_back(packBlock(contents, run, int8));
    gone += eviction.takeWhole(run);
  }
  eviction.apply();
  return blocks;
}

void dropOldest(Contents& contents, size_t count) {
  const Range range = contents.ledger.mutableRange(contents.ledger.tracks[0]);
  std::vector<size_t> indices(std::min(count, range.size()));
  std::iota(indices.begin(), indices.end(), range.begin);
  contents.evict(0, indices);
}

}  // namespace lookback

#pragma once

#include <vector>

#include "stream/contents.h"

namespace lookback {

// For each of a frame's tokens, its highest cosine to a set of others. Both sets only ever shrink, so a
// token is compared again only when its best match has gone.
class Matches {
 public:
  // `others` belong to one frame, and there is at least one. In the tokens' own frame only later tokens
  // count, and the last token scores minus infinity.
  std::vector<double> update(const Contents& contents, const Track& tokens, const Track& others);

 private:
  struct Match {
    uint16_t place;
    uint16_t otherPlace;
    float cosine;
  };

  int64_t otherFrame_ = kNoFrame;
  std::vector<Match> matches_;
};

}  // namespace lookback

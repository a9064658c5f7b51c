#include "stream/matches.h"

#include <algorithm>
#include <cmath>

namespace lookback {
namespace {

bool hasPlace(const Track& tokens, uint16_t place) {
  const auto isEarlier = [&](const Token& token) { return token.place < place; };
  const auto found = std::partition_point(tokens.begin(), tokens.end(), isEarlier);
  return found != tokens.end() && found->place == place;
}

}  // namespace

std::vector<double> Matches::update(const Contents& contents, const Track& tokens, const Track& others) {
  if (others[0].frame != otherFrame_) matches_.clear();
  otherFrame_ = others[0].frame;

  std::vector<Match> updated;
  updated.reserve(tokens.size());
  auto known = matches_.begin();
  for (const Token& token : tokens) {
    while (known != matches_.end() && known->place < token.place) ++known;
    if (known != matches_.end() && known->place == token.place && hasPlace(others, known->otherPlace)) {
      updated.push_back(*known);
      continue;
    }
    Match best{token.place, token.place, -INFINITY};
    for (const Token& other : others) {
      if (other.frame == token.frame && other.place <= token.place) continue;
      const float cosine = contents.cosine(token, contents.unitKey(other));
      // Of equals the latest, because it is evicted last.
      if (cosine >= best.cosine) best = {token.place, other.place, cosine};
    }
    updated.push_back(best);
  }
  matches_ = std::move(updated);

  std::vector<double> cosines(matches_.size());
  for (size_t i = 0; i < cosines.size(); ++i) cosines[i] = matches_[i].cosine;
  return cosines;
}

}  // namespace lookback

// Drives every step of the stream cache, its views and its stored formats, for the sanitizers to watch.
// Each run is made with this processor's kernels and with the scalar ones, and has to give the same bytes.
#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

#include "check.h"
#include "stream/numbers.h"
#include "stream/record.h"
#include "stream/stream-cache.h"

using namespace lookback;

namespace stream_test {

using Buffer = std::vector<uint8_t>;

Bytes bytesOf(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }

class Driver {
 public:
  Driver(const Kernels& kernels, const StreamShape& shape, const Policy& policy)
      : cache(kernels, shape, policy), shape_(shape) {}

  size_t pick(size_t min, size_t max) { return min + generator_() % (max - min + 1); }

  void append() {
    const int64_t frame = cache.ledger().lastFrame + 1;
    if (frame >= kMaxFrame) return;
    const size_t tokens = pick(0, shape_.maxFrameTokens);
    Prefill prefill{fresh(tokens), frame, 0, {}, std::vector<Bytes>(), std::vector<float>()};
    for (size_t i = 0; i < tokens; ++i)
      prefill.kinds.push_back(static_cast<TokenKind>(std::min<size_t>(2, pick(0, 9))));
    for (size_t layer = 0; layer < shape_.layers; ++layer) {
      prefill.attention->push_back(numbers(shape_.kvHeads * (cache.ledger().slots() + tokens), 4));
    }
    for (size_t i = 0; i <= cache.ledger().frames.size(); ++i) prefill.worths->push_back(pick(1, 3));
    for (Block& block : cache.append(prefill)) blocks.push_back(std::move(block.bytes));
    CHECK(cache.ledger().tokens() <= shape_.budgetTokens);
    CHECK(cache.slots() <= cache.settings().restingSlots());
    checkShown();
  }

  void view() {
    const Buffer before = everything();
    std::vector<Bytes> recalled;
    for (size_t i = blocks.size(); i > 0 && recalled.size() < 2; --i)
      recalled.push_back(bytesOf(blocks[i - 1]));
    cache.openView(std::vector<int64_t>{cache.ledger().lastFrame, 3, 1000}, recalled);
    // To the very last spare slot.
    cache.extendView(fresh(cache.ledger().slots() + shape_.viewTokens - cache.slots()));
    checkShown();
    cache.truncateView(1);
    checkShown();
    cache.closeView();
    CHECK(everything() == before);
  }

  // Every slot is finite, and those that a head sees have different positions.
  void checkShown() const {
    const Numbering numbering = cache.numbering();
    for (size_t track = 0; track < cache.ledger().tracks.size(); ++track) {
      std::vector<int32_t> positions(cache.slots());
      std::vector<float> biases(cache.slots());
      numbering.fill(track, positions.data(), 1, biases.data());
      std::vector<int> uses(numbering.nextPosition());
      for (size_t slot = 0; slot < cache.slots(); ++slot)
        CHECK(biases[slot] == kHiddenBias || ++uses.at(positions[slot]) == 1);
    }
    const auto allFinite =
        shape_.bytesPerValue == 2 ? bestKernels().allFiniteHalves : bestKernels().allFiniteFloats;
    const KvStorage& storage = cache.storage();
    for (size_t plane = 0; plane < storage.shape().planes(); ++plane) {
      CHECK(allFinite(storage.at(plane, 0), cache.slots() * storage.shape().slotValues()));
    }
  }

  Buffer everything() {
    Buffer bytes = cache.saveState();
    for (size_t plane = 0; plane < 2 * shape_.layers; ++plane) {
      bytes.insert(bytes.end(), cache.storage().at(plane, 0), cache.storage().at(plane, cache.slots()));
    }
    return bytes;
  }

  // With made-up keys and values.
  void restore(const Buffer& state) {
    cache.restoreState(bytesOf(state));
    const FreshKv kv = fresh(cache.slots());
    for (size_t layer = 0; layer < shape_.layers; ++layer)
      cache.restoreLayer(layer, kv.keys[layer], kv.values[layer]);
  }

  StreamCache cache;
  std::vector<Buffer> blocks;

 private:
  // From both ends of the format, and at an odd address.
  Bytes numbers(size_t count, size_t bytesPerValue) {
    const float choices[] = {0, 1, -1, 0.3f, -7, 1e-7f, FLT_TRUE_MIN, FLT_MAX, -FLT_MAX};
    const size_t last = pick(0, 3) == 0 ? 8 : 5;
    Buffer& buffer = inputs_.emplace_back(1 + count * bytesPerValue);
    for (size_t i = 0; i < count; ++i)
      writeFloats(&choices[pick(0, last)], 1, bytesPerValue, &buffer[1 + i * bytesPerValue]);
    return {buffer.data() + 1, buffer.size() - 1};
  }

  FreshKv fresh(size_t tokens) {
    inputs_.clear();
    FreshKv kv;
    for (size_t plane = 0; plane < 2 * shape_.layers; ++plane) {
      (plane % 2 == 0 ? kv.keys : kv.values)
          .push_back(numbers(tokens * shape_.kvHeads * shape_.headDim, shape_.bytesPerValue));
    }
    return kv;
  }

  StreamShape shape_;
  std::mt19937 generator_{1};
  std::vector<Buffer> inputs_;
};

// `variant` turns on each of the step's options.
Step stepOf(StepKind kind, bool variant, ScorerKind scorer = ScorerKind::kCosine) {
  Step step;
  step.kind = kind;
  step.scorer = scorer;
  step.share = variant ? 0.3 : 1;
  step.keepOld = step.poolSinkByMax = step.int8 = variant;
  step.merge = variant && step.hasPairScorer();
  step.smallFrameTokens = variant ? 2 : 0;
  step.kernelTokens = variant ? 7 : 1;
  step.floorShare = variant ? 0.2 : 0;
  step.maxHeadRatio = variant ? 1.2 : 4;
  return step;
}

std::vector<std::vector<Step>> pipelines(bool variant) {
  std::vector<Step> all;
  for (const ScorerKind scorer : {ScorerKind::kCosine, ScorerKind::kPseudoAttention, ScorerKind::kValueNorm,
                                  ScorerKind::kSinkAttention}) {
    all.push_back(stepOf(StepKind::kIntra, variant, scorer));
    if (all.back().hasPairScorer()) all.push_back(stepOf(StepKind::kInter, variant, scorer));
  }
  for (const StepKind kind : {StepKind::kCleanup, StepKind::kWorth, StepKind::kOffload})
    all.push_back(stepOf(kind, variant));
  std::vector<std::vector<Step>> lists = {{}, all, {stepOf(StepKind::kHeads, variant)}};
  for (const Step& step : all) lists.push_back({step});
  return lists;
}

Buffer runStream(const Kernels& kernels, const StreamShape& shape, const Policy& policy) {
  Driver driver(kernels, shape, policy);
  for (int i = 0; i < 25; ++i) {
    driver.append();
    if (i % 6 == 0) driver.view();
  }
  if (!driver.cache.settings().perHead()) {
    CHECK(driver.cache.keySums().size() ==
          driver.cache.ledger().frames.size() * shape.kvHeads * shape.headDim);
  }
  const Buffer bytes = driver.everything();
  driver.cache.release();
  CHECK(driver.cache.slots() == 0);
  return bytes;
}

// Changes a byte or the length, then mends the checksum, so that the checks behind it are reached.
// Whatever is let through has to be safe to use.
template <typename Use>
void checkDamage(const Buffer& record, Use use) {
  size_t refused = 0, accepted = 0;
  for (size_t i = 0; i + 8 < record.size(); ++i) {
    for (const int change : {0, 1, 0x80, 0xff}) {
      Buffer damaged(record.begin(), change == 0 ? record.begin() + i + 8 : record.end());
      damaged[i] ^= change;
      const uint64_t sum = checksum(damaged.data(), damaged.size() - 8);
      std::memcpy(&damaged[damaged.size() - 8], &sum, 8);
      const bool taken = use(damaged);
      CHECK(!taken || change != 0);
      ++(taken ? accepted : refused);
    }
  }
  CHECK(accepted > 0 && refused > record.size());
}

template <typename Action>
bool succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

void checkStoredFormats(const Step& step, size_t bytesPerValue) {
  const StreamShape shape{1, 2, 2, bytesPerValue, 10, 4, 12};
  const Policy policy{2, 1, {step}};
  Driver source(bestKernels(), shape, policy);
  for (int i = 0; i < 20; ++i) source.append();

  checkDamage(source.cache.saveState(), [&](const Buffer& state) {
    Driver driver(bestKernels(), shape, policy);
    if (!succeeds([&] { driver.restore(state); })) {
      CHECK(driver.cache.slots() == 0);
      return false;
    }
    for (int i = 0; i < 4; ++i) driver.append();
    return true;
  });
  if (step.kind != StepKind::kOffload) return;
  checkDamage(source.blocks.at(0), [&](const Buffer& block) {
    const bool taken = succeeds([&] { source.cache.openView(std::nullopt, {bytesOf(block)}); });
    source.checkShown();
    return taken;
  });
}

void checkHalves() {
  CHECK(halfToFloat(0x3c00) == 1 && halfToFloat(1) == 0x1p-24f && halfToFloat(0xfbff) == -kLargestHalf);
  CHECK(floatToHalf(FLT_MAX) == 0x7bff);
  for (uint16_t half = 0; half < 0x7bff; ++half) {
    CHECK(floatToHalf(halfToFloat(half)) == half && floatToHalf(-halfToFloat(half)) == (half | 0x8000));
    const float middle = (halfToFloat(half) + halfToFloat(half + 1)) / 2;
    CHECK(floatToHalf(middle) == half + half % 2);
    CHECK(floatToHalf(std::nextafter(middle, 0.0f)) == half);
    CHECK(floatToHalf(std::nextafter(middle, FLT_MAX)) == half + 1);
  }
}

}  // namespace stream_test

void checkStreamCache() {
  using namespace stream_test;
  checkHalves();
  for (const bool variant : {false, true}) {
    for (const std::vector<Step>& steps : pipelines(variant)) {
      const StreamShape halves{2, 2, 32, 2, 30, 8, 20}, floats{2, 3, 11, 4, 30, 8, 20};
      const Policy pinned{6, 2, steps}, loose{0, 0, steps};
      CHECK(runStream(bestKernels(), halves, pinned) == runStream(kScalarKernels, halves, pinned));
      CHECK(runStream(bestKernels(), floats, pinned) == runStream(kScalarKernels, floats, pinned));
      CHECK(runStream(bestKernels(), floats, loose) == runStream(kScalarKernels, floats, loose));
    }
    for (const size_t bytesPerValue : {2, 4})
      checkStoredFormats(stepOf(StepKind::kOffload, variant), bytesPerValue);
    checkStoredFormats(stepOf(StepKind::kHeads, variant), 4);
  }
}

#include "binding/stream-arguments.h"

#include <initializer_list>

#include "binding/arguments.h"

namespace lookback {
namespace {

constexpr size_t kMaxQuotedLetters = 40;

class Fields {
 public:
  Fields(const Napi::Value& value, const std::string& name, const std::string& prefix) : prefix_(prefix) {
    if (!value.IsObject()) throw Napi::TypeError::New(value.Env(), name + ": expected an object");
    object_ = value.As<Napi::Object>();
  }

  Napi::Value get(const char* field) const { return object_.Get(field); }
  size_t count(const char* field, size_t min, size_t max) const {
    return readCount(get(field), prefix_ + field, min, max);
  }
  double number(const char* field, double min, double max) const {
    return readNumber(get(field), prefix_ + field, min, max);
  }

  bool flag(const char* field) const {
    const Napi::Value value = get(field);
    if (!value.IsBoolean())
      throw Napi::TypeError::New(value.Env(), prefix_ + field + ": expected true or false");
    return value.As<Napi::Boolean>();
  }

  // The index of the field's word.
  size_t choice(const char* field, std::initializer_list<const char*> words) const {
    const Napi::Value value = get(field);
    const std::string given = value.IsString() ? value.As<Napi::String>().Utf8Value() : "";
    std::string problem = prefix_ + field + ": expected one of ";
    size_t index = 0;
    for (const char* word : words) {
      if (given == word) return index;
      problem += (index++ == 0 ? "" : ", ") + std::string(word);
    }
    if (!value.IsString()) throw Napi::TypeError::New(value.Env(), problem);
    throw Napi::RangeError::New(value.Env(),
                                problem + ", got \"" + given.substr(0, kMaxQuotedLetters) + "\"");
  }

 private:
  Napi::Object object_;
  std::string prefix_;
};

// The words are in the order of the enums.
Step readStep(const Napi::Value& value, const std::string& name) {
  const Fields fields(value, name, name + ".");
  Step step;
  step.kind = static_cast<StepKind>(
      fields.choice("kind", {"cleanup", "intra", "inter", "worth", "offload", "heads"}));
  switch (step.kind) {
    case StepKind::kCleanup:
      step.smallFrameTokens = fields.count("maxTokens", 0, kMaxCapacityTokens);
      break;
    case StepKind::kIntra:
      step.scorer = static_cast<ScorerKind>(
          fields.choice("scorer", {"cosine", "pseudo-attention", "value-norm", "sink-attention"}));
      step.merge = fields.choice("reducer", {"drop", "merge"}) == 1;
      step.share = fields.number("share", 0, 1);
      step.keepOld = fields.flag("keepOld");
      step.poolSinkByMax = fields.choice("sinkPool", {"mean", "max"}) == 1;
      break;
    case StepKind::kInter:
      step.scorer = static_cast<ScorerKind>(fields.choice("scorer", {"cosine", "pseudo-attention"}));
      step.share = fields.number("share", 0, 1);
      break;
    case StepKind::kWorth:
      step.smallFrameTokens = fields.count("minTokens", 0, kMaxCapacityTokens);
      step.share = fields.number("share", 0, 1);
      break;
    case StepKind::kOffload:
      step.int8 = fields.flag("int8");
      break;
    case StepKind::kHeads:
      fields.count("observedTokens", 1, kMaxPrefillTokens);
      step.kernelTokens = fields.count("kernelTokens", 1, kMaxKernelTokens);
      step.floorShare = fields.number("floorShare", 0, 1);
      step.maxHeadRatio = fields.number("maxHeadRatio", 1, kMaxHeadRatio);
      break;
  }
  return step;
}

}  // namespace

StreamShape readStreamShape(const Napi::Value& value) {
  const Fields fields(value, "shape", "");
  return {
      fields.count("layers", 1, kMaxLayers),
      fields.count("kvHeads", 1, kMaxKvHeads),
      fields.count("headDim", 1, kMaxHeadDim),
      fields.count("bytesPerValue", 2, 4),
      fields.count("budgetTokens", 1, kMaxCapacityTokens),
      fields.count("maxFrameTokens", 1, kMaxFrameTokens),
      fields.count("viewTokens", 0, kMaxCapacityTokens),
  };
}

Policy readPolicy(const Napi::Value& value) {
  const Fields fields(value, "policy", "");
  Policy policy{fields.count("sinkTokens", 0, kMaxCapacityTokens),
                fields.count("recentFrames", 0, kMaxCapacityTokens),
                {}};
  const std::string contents = "at most " + std::to_string(kMaxSteps) + " steps";
  for (const Napi::Value& step : readList(fields.get("steps"), "steps", kMaxSteps, contents)) {
    policy.steps.push_back(readStep(step, itemName("steps", policy.steps.size())));
  }
  return policy;
}

}  // namespace lookback

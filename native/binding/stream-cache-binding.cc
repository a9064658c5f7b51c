// JavaScript can run whenever an array is read or a property is set, and can then detach a buffer or call
// this cache. So each method reads its lists first, then works with pointers, and builds objects last.
#include <algorithm>
#include <memory>
#include <vector>

#include "binding/exports.h"
#include "binding/kv-arguments.h"
#include "binding/stream-arguments.h"
#include "stream/in-halves.h"
#include "stream/stream-cache.h"

namespace lookback {
namespace {

using Info = const Napi::CallbackInfo&;

template <typename T>
Napi::TypedArrayOf<T> copyOut(Napi::Env env, const std::vector<T>& items) {
  auto array = Napi::TypedArrayOf<T>::New(env, items.size());
  std::copy(items.begin(), items.end(), array.Data());
  return array;
}

template <typename Item, typename Convert>
Napi::Array listOut(Napi::Env env, const std::vector<Item>& items, Convert convert) {
  auto list = Napi::Array::New(env, items.size());
  for (uint32_t i = 0; i < items.size(); ++i) list.Set(i, convert(items[i]));
  return list;
}

Bytes readBytes(const Napi::Value& value, const std::string& name,
                napi_typedarray_type type = napi_uint8_array) {
  requireTypedArray(value, name, type);
  return readView(value, name, sizeof(float));
}

std::vector<Bytes> readEach(const std::vector<Napi::Value>& views, const std::string& name,
                            napi_typedarray_type type) {
  std::vector<Bytes> items;
  for (const Napi::Value& view : views) items.push_back(readBytes(view, itemName(name, items.size()), type));
  return items;
}

// A copy, so that another thread cannot change it once it is checked.
template <typename T>
std::vector<T> copyIn(const Napi::Value& value, const std::string& name, napi_typedarray_type type) {
  const Bytes bytes = readBytes(value, name, type);
  std::vector<T> items(bytes.size / sizeof(T));
  std::copy_n(bytes.data, bytes.size, reinterpret_cast<uint8_t*>(items.data()));
  return items;
}

class StreamCacheBinding : public Napi::ObjectWrap<StreamCacheBinding> {
  using Self = StreamCacheBinding;

 public:
  explicit StreamCacheBinding(Info info) : ObjectWrap(info) {
    cache_ = guarded(info.Env(), [&] {
      const StreamShape shape = readStreamShape(info[0]);
      return std::make_unique<StreamCache>(bestKernels(), shape, readPolicy(info[1]));
    });
    sharePlanes(info.This().As<Napi::Object>(), cache_->storage());
  }

  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "StreamCache",
                       {
                           method<&Self::slots>("slots"),
                           method<&Self::tokens>("tokens"),
                           method<&Self::liveBytes>("liveBytes"),
                           method<&Self::layout>("layout"),
                           method<&Self::append>("append"),
                           method<&Self::frames>("frames"),
                           method<&Self::keySums>("keySums"),
                           method<&Self::held>("held"),
                           method<&Self::openView>("openView"),
                           method<&Self::extendView>("extendView"),
                           method<&Self::truncateView>("truncateView"),
                           method<&Self::closeView>("closeView"),
                           method<&Self::saveState>("saveState"),
                           method<&Self::restoreState>("restoreState"),
                           method<&Self::restoreLayer>("restoreLayer"),
                           method<&Self::release>("release"),
                       });
  }

 private:
  template <auto Body>
  auto call(Info info) -> decltype((this->*Body)(info)) {
    return guarded(info.Env(), [&] { return (this->*Body)(info); });
  }

  template <auto Body>
  static PropertyDescriptor method(const char* name) {
    return InstanceMethod(name, &Self::call<Body>);
  }

  const StreamShape& shape() const { return cache_->settings().shape; }

  FreshKv readFresh(Info info) const { return readFreshKv(info[0], info[1], shape().bytesPerValue); }

  Napi::Value slots(Info info) { return Napi::Number::New(info.Env(), cache_->slots()); }
  Napi::Value tokens(Info info) { return Napi::Number::New(info.Env(), cache_->ledger().tokens()); }

  Napi::Value liveBytes(Info info) {
    cache_->requireUnreleased();
    return Napi::Number::New(info.Env(), cache_->slots() * cache_->storage().shape().slotBytes());
  }

  Napi::Value layout(Info info) {
    const Napi::Env env = info.Env();
    const size_t columns = cache_->slots() + readCount(info[0], "newTokens", 0, kMaxPrefillTokens);
    const Numbering numbering = cache_->numbering();
    const bool perHead = cache_->settings().perHead();
    const size_t heads = shape().kvHeads, biasRows = perHead ? heads : 1;
    std::vector<Napi::Value> positions, biases;
    std::vector<std::pair<int32_t*, float*>> outputs;
    for (size_t layer = 0; layer < (perHead ? shape().layers : 1); ++layer) {
      auto position = Napi::Int32Array::New(env, columns * heads);
      auto bias = Napi::Float32Array::New(env, biasRows * columns);
      positions.push_back(position);
      biases.push_back(bias);
      outputs.emplace_back(position.Data(), bias.Data());
    }
    inHalves(outputs.size(), [&](Range layers) {
      for (size_t layer = layers.begin; layer < layers.end; ++layer) {
        const auto [position, bias] = outputs[layer];
        for (size_t head = 0; head < heads && columns > 0; ++head) {
          numbering.fill(perHead ? layer * heads + head : 0, position + head, heads,
                         bias + head % biasRows * columns);
        }
      }
    });
    const auto same = [](const Napi::Value& value) { return value; };
    auto result = Napi::Object::New(env);
    result.Set("positions", listOut(env, positions, same));
    result.Set("biases", listOut(env, biases, same));
    result.Set("biasRows", static_cast<double>(biasRows));
    result.Set("nextPosition", static_cast<double>(numbering.nextPosition()));
    return result;
  }

  Napi::Value append(Info info) {
    const Napi::Env env = info.Env();
    const bool hasAttention = !info[5].IsUndefined();
    const auto attention = hasAttention ? readLayerList(info[5], "attention") : std::vector<Napi::Value>();
    Prefill prefill{
        readFresh(info),
        info[2].IsNull() ? kPromptFrame : static_cast<int64_t>(readCount(info[2], "frame", 0, kMaxFrame)),
        readNumber(info[3], "timeMs", -kMaxFrame, kMaxFrame),
        copyIn<TokenKind>(info[4], "kinds", napi_uint8_array),
        std::nullopt,
        std::nullopt,
    };
    if (hasAttention) prefill.attention = readEach(attention, "attention", napi_float32_array);
    if (!info[6].IsUndefined()) prefill.worths = copyIn<float>(info[6], "worths", napi_float32_array);
    return listOut(env, cache_->append(prefill), [&](const Block& block) {
      auto object = Napi::Object::New(env);
      object.Set("frame", static_cast<double>(block.frame));
      object.Set("timeMs", block.timeMs);
      object.Set("tokens", static_cast<double>(block.tokens));
      object.Set("keySum", copyOut(env, block.keySum));
      object.Set("bytes", copyOut(env, block.bytes));
      return object;
    });
  }

  // A row of numbers for each frame, since making objects here costs more than most policies do.
  Napi::Value frames(Info info) {
    cache_->requireUnreleased();
    const Ledger& ledger = cache_->ledger();
    const size_t sinkEnd = ledger.mutableRange(ledger.tracks[0]).begin;
    const int64_t lastInSink = sinkEnd == 0 ? kNoFrame : ledger.tracks[0][sinkEnd - 1].frame;
    const int64_t firstRecent = ledger.firstRecentFrame();
    std::vector<double> table;
    for (const Frame& frame : ledger.frames) {
      const double region = frame.number <= lastInSink ? 0 : frame.number < firstRecent ? 1 : 2;
      const double tokens = ledger.meanOverTracks(frame.tokens);
      table.insert(table.end(), {static_cast<double>(frame.number), frame.timeMs, tokens, region});
    }
    return copyOut(info.Env(), table);
  }

  Napi::Value keySums(Info info) { return copyOut(info.Env(), cache_->keySums()); }

  Napi::Value held(Info info) {
    const size_t layer = readCount(info[0], "layer", 0, shape().layers - 1);
    const size_t head = readCount(info[1], "head", 0, shape().kvHeads - 1);
    cache_->requireUnreleased();
    const Ledger& ledger = cache_->ledger();
    const size_t track = cache_->settings().perHead() ? layer * shape().kvHeads + head : 0;
    std::vector<int32_t> positionOfSlot(ledger.slots());
    std::vector<float> biases(ledger.slots());
    Numbering(ledger, View()).fill(track, positionOfSlot.data(), 1, biases.data());

    std::vector<int32_t> slots, places, positions;
    std::vector<double> frames;
    for (const Token& token : ledger.tracks[track]) {
      slots.push_back(token.slot);
      frames.push_back(token.frame);
      places.push_back(token.place);
      positions.push_back(positionOfSlot[token.slot]);
    }
    auto result = Napi::Object::New(info.Env());
    result.Set("slots", copyOut(info.Env(), slots));
    result.Set("frames", copyOut(info.Env(), frames));
    result.Set("places", copyOut(info.Env(), places));
    result.Set("positions", copyOut(info.Env(), positions));
    return result;
  }

  void openView(Info info) {
    const std::string bound = "at most " + std::to_string(kMaxCapacityTokens) + " items";
    std::optional<std::vector<int64_t>> frames;
    if (!info[0].IsUndefined()) {
      frames.emplace();
      for (const Napi::Value& frame : readList(info[0], "frames", kMaxCapacityTokens, bound)) {
        frames->push_back(readCount(frame, itemName("frames", frames->size()), 0, kMaxFrame));
      }
    }
    const auto blocks = readList(info[1], "blocks", kMaxCapacityTokens, bound);
    cache_->openView(std::move(frames), readEach(blocks, "blocks", napi_uint8_array));
  }

  void extendView(Info info) { cache_->extendView(readFresh(info)); }
  void truncateView(Info info) { cache_->truncateView(readCount(info[0], "ownTokens", 0, kAnyCount)); }
  void closeView(Info) { cache_->closeView(); }
  Napi::Value saveState(Info info) { return copyOut(info.Env(), cache_->saveState()); }
  void restoreState(Info info) { cache_->restoreState(readBytes(info[0], "state")); }

  void restoreLayer(Info info) {
    const size_t layer = readCount(info[0], "layer", 0, shape().layers - 1);
    const Bytes keys = readView(info[1], "keys", shape().bytesPerValue);
    cache_->restoreLayer(layer, keys, readView(info[2], "values", shape().bytesPerValue));
  }

  void release(Info) { cache_->release(); }

  std::unique_ptr<StreamCache> cache_;
};

}  // namespace

void exportStreamCache(Napi::Object exports) {
  exports.Set("StreamCache", StreamCacheBinding::define(exports.Env()));
}

}  // namespace lookback

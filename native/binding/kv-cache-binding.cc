#include <memory>
#include <vector>

#include "binding/arguments.h"
#include "binding/exports.h"
#include "binding/kv-arguments.h"
#include "kv/kv-cache.h"

namespace lookback {
namespace {

KvShape readShape(const Napi::CallbackInfo& info) {
  return {
      readCount(info[0], "layers", 1, kMaxLayers),
      readCount(info[1], "kvHeads", 1, kMaxKvHeads),
      readCount(info[2], "headDim", 1, kMaxHeadDim),
      readCount(info[3], "capacityTokens", 1, kMaxCapacityTokens),
      readCount(info[4], "bytesPerValue", 2, 4),
  };
}

class KvCacheBinding : public Napi::ObjectWrap<KvCacheBinding> {
 public:
  explicit KvCacheBinding(const Napi::CallbackInfo& info) : ObjectWrap(info) {
    cache_ = guarded(info.Env(), [&] { return std::make_unique<KvCache>(bestKernels(), readShape(info)); });
    sharePlanes(info.This().As<Napi::Object>(), cache_->storage());
  }

  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "KvCache",
                       {
                           InstanceMethod<&KvCacheBinding::length>("length"),
                           InstanceMethod<&KvCacheBinding::sinkTokens>("sinkTokens"),
                           InstanceMethod<&KvCacheBinding::markSink>("markSink"),
                           InstanceMethod<&KvCacheBinding::makeRoom>("makeRoom"),
                           InstanceMethod<&KvCacheBinding::append>("append"),
                           InstanceMethod<&KvCacheBinding::truncate>("truncate"),
                           InstanceMethod<&KvCacheBinding::clear>("clear"),
                       });
  }

 private:
  Napi::Value length(const Napi::CallbackInfo& info) {
    return Napi::Number::New(info.Env(), cache_->length());
  }

  Napi::Value sinkTokens(const Napi::CallbackInfo& info) {
    return Napi::Number::New(info.Env(), cache_->sinkTokens());
  }

  void markSink(const Napi::CallbackInfo&) { cache_->markSink(); }

  Napi::Value makeRoom(const Napi::CallbackInfo& info) {
    const size_t tokens = readCount(info[0], "tokens", 0, kAnyCount);
    return Napi::Number::New(info.Env(), guarded(info.Env(), [&] { return cache_->makeRoom(tokens); }));
  }

  void append(const Napi::CallbackInfo& info) {
    guarded(info.Env(),
            [&] { cache_->append(readFreshKv(info[0], info[1], cache_->storage().shape().bytesPerValue)); });
  }

  void truncate(const Napi::CallbackInfo& info) {
    guarded(info.Env(), [&] { cache_->truncate(readCount(info[0], "length", 0, kAnyCount)); });
  }

  void clear(const Napi::CallbackInfo&) { cache_->clear(); }

  std::unique_ptr<KvCache> cache_;
};

}  // namespace

void exportKvCache(Napi::Object exports) { exports.Set("KvCache", KvCacheBinding::define(exports.Env())); }

}  // namespace lookback

#include <memory>
#include <vector>

#include "binding/arguments.h"
#include "binding/exports.h"
#include "kv/fifo-policy.h"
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

std::vector<Napi::Value> readList(const Napi::Value& value, const std::string& name) {
  if (!value.IsArray() || value.As<Napi::Array>().Length() > kMaxLayers) {
    throw Napi::TypeError::New(value.Env(), name + ": expected an array with one view for each layer");
  }
  const auto array = value.As<Napi::Array>();
  std::vector<Napi::Value> items(array.Length());
  for (uint32_t i = 0; i < items.size(); ++i) items[i] = array.Get(i);
  return items;
}

Bytes readView(const Napi::Value& view, const std::string& name, size_t bytesPerValue) {
  const Napi::Env env = view.Env();
  void* data = nullptr;
  size_t size = 0;
  napi_value buffer = nullptr;
  napi_status status;
  if (view.IsDataView()) {
    status = napi_get_dataview_info(env, view, &size, &data, &buffer, nullptr);
  } else if (view.IsTypedArray()) {
    size_t length = 0;
    status = napi_get_typedarray_info(env, view, nullptr, &length, &data, &buffer, nullptr);
    const size_t width = view.As<Napi::TypedArray>().ElementSize();
    // Floats given to a cache of halves would otherwise pass for twice as many tokens.
    if (width != 1 && width != bytesPerValue) {
      throw Napi::TypeError::New(
          env, name + ": expected bytes, or elements of " + std::to_string(bytesPerValue) + " bytes");
    }
    size = length * width;
  } else {
    throw Napi::TypeError::New(env, name + ": expected a typed array or a DataView");
  }
  if (status != napi_ok) throw Napi::Error::New(env);
  if (Napi::ArrayBuffer(env, buffer).IsDetached())
    throw Napi::TypeError::New(env, name + ": its buffer is detached");
  return {static_cast<const uint8_t*>(data), size};
}

class KvCacheBinding : public Napi::ObjectWrap<KvCacheBinding> {
 public:
  explicit KvCacheBinding(const Napi::CallbackInfo& info) : ObjectWrap(info) {
    cache_ = guarded(info.Env(), [&] {
      return std::make_unique<KvCache>(bestKernels(), readShape(info), std::make_unique<FifoPolicy>());
    });
    Napi::Object self = info.This().As<Napi::Object>();
    self.Set("keyPlanes", sharePlanes(info.Env(), &KvStorage::keys));
    self.Set("valuePlanes", sharePlanes(info.Env(), &KvStorage::values));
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
  // Each buffer holds a share of the memory, so neither collecting the cache nor detaching a buffer
  // leaves the other side with a dangling pointer.
  Napi::Array sharePlanes(Napi::Env env, uint8_t* (KvStorage::*plane)(size_t) const) const {
    using Share = std::shared_ptr<uint8_t>;
    const KvStorage& storage = cache_->storage();
    auto planes = Napi::Array::New(env, storage.shape().layers);
    for (uint32_t layer = 0; layer < storage.shape().layers; ++layer) {
      const auto release = [](Napi::Env, void*, Share* share) { delete share; };
      planes.Set(layer, Napi::ArrayBuffer::New(env, (storage.*plane)(layer), storage.shape().planeBytes(),
                                               release, new Share(storage.memory())));
    }
    return planes;
  }

  std::vector<Bytes> readViews(const std::vector<Napi::Value>& views, const std::string& name) const {
    std::vector<Bytes> blocks;
    for (const Napi::Value& view : views) {
      const std::string label = name + "[" + std::to_string(blocks.size()) + "]";
      blocks.push_back(readView(view, label, cache_->storage().shape().bytesPerValue));
    }
    return blocks;
  }

  Napi::Value length(const Napi::CallbackInfo& info) {
    return Napi::Number::New(info.Env(), cache_->storage().length());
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
    guarded(info.Env(), [&] {
      // Reading an array can run getters, so both lists are read before any pointer is taken.
      const auto keyViews = readList(info[0], "keys");
      const auto valueViews = readList(info[1], "values");
      const auto keys = readViews(keyViews, "keys");
      cache_->append(keys, readViews(valueViews, "values"));
    });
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

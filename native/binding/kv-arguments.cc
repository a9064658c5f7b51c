#include "binding/kv-arguments.h"

#include <memory>

namespace lookback {
namespace {

// Each buffer holds a share of the memory, so neither collecting the cache nor detaching a buffer
// leaves the other side with a dangling pointer.
Napi::Array sharedBuffers(Napi::Env env, const KvStorage& storage,
                          uint8_t* (KvStorage::*plane)(size_t) const) {
  using Share = std::shared_ptr<uint8_t>;
  auto planes = Napi::Array::New(env, storage.shape().layers);
  for (uint32_t layer = 0; layer < storage.shape().layers; ++layer) {
    const auto release = [](Napi::Env, void*, Share* share) { delete share; };
    planes.Set(layer, Napi::ArrayBuffer::New(env, (storage.*plane)(layer), storage.shape().planeBytes(),
                                             release, new Share(storage.memory())));
  }
  return planes;
}

std::vector<Bytes> readViews(const std::vector<Napi::Value>& views, const std::string& name,
                             size_t bytesPerValue) {
  std::vector<Bytes> blocks;
  for (const Napi::Value& view : views)
    blocks.push_back(readView(view, itemName(name, blocks.size()), bytesPerValue));
  return blocks;
}

}  // namespace

std::vector<Napi::Value> readLayerList(const Napi::Value& value, const std::string& name) {
  return readList(value, name, kMaxLayers, "one view for each layer");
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

FreshKv readFreshKv(const Napi::Value& keys, const Napi::Value& values, size_t bytesPerValue) {
  // Reading an array can run getters, so both lists are read before any pointer is taken.
  const auto keyViews = readLayerList(keys, "keys");
  const auto valueViews = readLayerList(values, "values");
  return {readViews(keyViews, "keys", bytesPerValue), readViews(valueViews, "values", bytesPerValue)};
}

void sharePlanes(Napi::Object owner, const KvStorage& storage) {
  owner.Set("keyPlanes", sharedBuffers(owner.Env(), storage, &KvStorage::keys));
  owner.Set("valuePlanes", sharedBuffers(owner.Env(), storage, &KvStorage::values));
}

}  // namespace lookback

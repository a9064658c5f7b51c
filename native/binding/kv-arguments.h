// What the bindings of the two caches share.
#pragma once

#include <vector>

#include "binding/arguments.h"
#include "kv/kv-storage.h"

namespace lookback {

std::vector<Napi::Value> readLayerList(const Napi::Value& value, const std::string& name);
// Takes bytes, or elements `bytesPerValue` wide. The pointer holds only until JavaScript runs again.
Bytes readView(const Napi::Value& view, const std::string& name, size_t bytesPerValue);
// Call it after every other list is read.
FreshKv readFreshKv(const Napi::Value& keys, const Napi::Value& values, size_t bytesPerValue);
// Sets `keyPlanes` and `valuePlanes`.
void sharePlanes(Napi::Object owner, const KvStorage& storage);

}  // namespace lookback

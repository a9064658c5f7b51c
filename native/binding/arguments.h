// Checked reads of JavaScript arguments. Each failure names the argument.
#pragma once

#include <napi.h>

#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace lookback {

// Number.MAX_SAFE_INTEGER, for counts with no bound of their own.
constexpr size_t kAnyCount = (size_t{1} << 53) - 1;

double readNumber(const Napi::Value& value, const std::string& name, double min, double max);
size_t readCount(const Napi::Value& value, const std::string& name, size_t min, size_t max);
// Reading an array can run getters, so read every list before taking any data pointer.
std::vector<Napi::Value> readList(const Napi::Value& value, const std::string& name, size_t maxItems,
                                  const std::string& contents);
void requireTypedArray(const Napi::Value& value, const std::string& name, napi_typedarray_type type);
void requireLength(const std::string& name, size_t length, size_t expected, const std::string& reason);

// The data pointer holds only until JavaScript runs again, which a getter on any object can cause.
// So the bindings take flat arguments, and index.ts takes the objects apart.
template <typename T>
Napi::TypedArrayOf<T> readArray(const Napi::Value& value, const std::string& name,
                                napi_typedarray_type type) {
  requireTypedArray(value, name, type);
  return value.As<Napi::TypedArrayOf<T>>();
}

// Turns the exceptions of the plain C++ into JavaScript ones; uncaught, they would end the process.
template <typename Body>
auto guarded(Napi::Env env, Body body) {
  try {
    return body();
  } catch (const std::invalid_argument& error) {
    throw Napi::RangeError::New(env, error.what());
  } catch (const std::bad_alloc&) {
    throw Napi::RangeError::New(env, "not enough memory");
  }
}

template <Napi::Value (*Body)(const Napi::CallbackInfo&)>
void exportFunction(Napi::Object exports, const char* name) {
  const auto call = [](const Napi::CallbackInfo& info) {
    return guarded(info.Env(), [&] { return Body(info); });
  };
  exports.Set(name, Napi::Function::New(exports.Env(), call, name));
}

}  // namespace lookback

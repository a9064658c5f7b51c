#include <limits>

#include "binding/arguments.h"
#include "binding/exports.h"
#include "vectors/search.h"

namespace lookback {
namespace {

size_t readDimensions(const Napi::TypedArray& vector, const std::string& name) {
  return readCount(Napi::Number::New(vector.Env(), vector.ElementLength()), name + ".length", 1,
                   kMaxDimensions);
}

Napi::Value callQuantiseVector(const Napi::CallbackInfo& info) {
  const auto vector = readArray<float>(info[0], "vector", napi_float32_array);
  const size_t dimensions = readDimensions(vector, "vector");
  auto values = Napi::Int8Array::New(info.Env(), dimensions);
  const float scale = quantise(vector.Data(), dimensions, values.Data());
  auto result = Napi::Object::New(info.Env());
  result.Set("values", values);
  result.Set("scale", scale);
  return result;
}

Napi::Value callSearchVectors(const Napi::CallbackInfo& info) {
  const auto query = readArray<int8_t>(info[0], "query.values", napi_int8_array);
  const size_t dimensions = readDimensions(query, "query.values");
  const double queryScale = readNumber(info[1], "query.scale", 0, std::numeric_limits<float>::max());
  const auto rows = readArray<int8_t>(info[2], "rows", napi_int8_array);
  const auto scales = readArray<float>(info[3], "rowScales", napi_float32_array);
  const size_t limit = readCount(info[4], "limit", 0, kAnyCount);
  const size_t count = scales.ElementLength();
  requireLength("rows", rows.ElementLength(), count * dimensions,
                std::to_string(count) + " rows of " + std::to_string(dimensions));

  const auto matches =
      search(bestKernels(), query.Data(), queryScale, {rows.Data(), scales.Data(), count, dimensions}, limit);
  auto result = Napi::Array::New(info.Env(), matches.size());
  for (uint32_t i = 0; i < matches.size(); ++i) {
    auto match = Napi::Object::New(info.Env());
    match.Set("row", static_cast<double>(matches[i].row));
    match.Set("score", matches[i].score);
    result.Set(i, match);
  }
  return result;
}

}  // namespace

void exportVectors(Napi::Object exports) {
  exportFunction<callQuantiseVector>(exports, "quantiseVector");
  exportFunction<callSearchVectors>(exports, "searchVectors");
}

}  // namespace lookback

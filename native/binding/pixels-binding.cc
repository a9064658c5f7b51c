#include <limits>

#include "binding/arguments.h"
#include "binding/exports.h"
#include "pixels/pixels.h"

namespace lookback {
namespace {

constexpr size_t kRgb = 3;
constexpr size_t kLuma = 1;

// An image is three arguments, starting at `at`: data, width and height.
Image readImage(const Napi::CallbackInfo& info, size_t at, const std::string& name, size_t channels) {
  const auto data = readArray<uint8_t>(info[at], name + ".data", napi_uint8_array);
  const size_t width = readCount(info[at + 1], name + ".width", 1, kMaxSidePixels);
  const size_t height = readCount(info[at + 2], name + ".height", 1, kMaxSidePixels);
  requireLength(name + ".data", data.ElementLength(), width * height * channels,
                std::to_string(width) + "x" + std::to_string(height) + (channels == kRgb ? " RGB" : " luma"));
  return {data.Data(), width, height};
}

std::array<double, 3> readTriple(const Napi::CallbackInfo& info, size_t at, const std::string& name) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  std::array<double, 3> triple;
  for (size_t c = 0; c < 3; ++c) {
    triple[c] = readNumber(info[at + c], name + "[" + std::to_string(c) + "]", -kLargest, kLargest);
  }
  return triple;
}

Napi::Value callResizeRgb(const Napi::CallbackInfo& info) {
  const Image source = readImage(info, 0, "image", kRgb);
  const size_t width = readCount(info[3], "width", 1, kMaxSidePixels);
  const size_t height = readCount(info[4], "height", 1, kMaxSidePixels);
  auto out = Napi::Uint8Array::New(info.Env(), width * height * kRgb);
  resizeRgb(bestKernels(), source, {out.Data(), width, height});
  return out;
}

Napi::Value callNormaliseRgb(const Napi::CallbackInfo& info) {
  const Image image = readImage(info, 0, "image", kRgb);
  const auto mean = readTriple(info, 3, "mean");
  const auto deviation = readTriple(info, 6, "std");
  auto out = Napi::Float32Array::New(info.Env(), image.pixels() * kRgb);
  normaliseRgb(bestKernels(), image, mean, deviation, out.Data());
  return out;
}

Napi::Value callToLuma(const Napi::CallbackInfo& info) {
  const Image image = readImage(info, 0, "image", kRgb);
  auto out = Napi::Uint8Array::New(info.Env(), image.pixels());
  bestKernels().luma(image.data, image.pixels(), out.Data());
  return out;
}

Napi::Value callChangedShare(const Napi::CallbackInfo& info) {
  const Image a = readImage(info, 0, "a", kLuma);
  const Image b = readImage(info, 3, "b", kLuma);
  // Differences are whole, so dropping the fraction changes no comparison.
  const auto threshold = static_cast<uint8_t>(readNumber(info[6], "thresholdLevels", 0, 255));
  return Napi::Number::New(info.Env(), changedShare(bestKernels(), a, b, threshold));
}

Napi::Value callSharpness(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), sharpness(bestKernels(), readImage(info, 0, "image", kLuma)));
}

}  // namespace

void exportPixels(Napi::Object exports) {
  exportFunction<callResizeRgb>(exports, "resizeRgb");
  exportFunction<callNormaliseRgb>(exports, "normaliseRgb");
  exportFunction<callToLuma>(exports, "toLuma");
  exportFunction<callChangedShare>(exports, "changedShare");
  exportFunction<callSharpness>(exports, "sharpness");
}

}  // namespace lookback

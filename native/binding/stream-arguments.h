// Reads a stream cache's settings from JavaScript objects. Getters may run, so no data pointer may be held.
#pragma once

#include <napi.h>

#include "stream/policy.h"

namespace lookback {

StreamShape readStreamShape(const Napi::Value& value);
Policy readPolicy(const Napi::Value& value);

}  // namespace lookback

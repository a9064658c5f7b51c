{
  "targets": [
    {
      "target_name": "lookback",
      "sources": [
        "binding/addon.cc",
        "binding/arguments.cc",
        "binding/kv-arguments.cc",
        "binding/kv-cache-binding.cc",
        "binding/pixels-binding.cc",
        "binding/stream-arguments.cc",
        "binding/stream-cache-binding.cc",
        "binding/vectors-binding.cc",
        "kernels/avx2.cc",
        "kernels/dispatch.cc",
        "kernels/neon.cc",
        "kernels/scalar.cc",
        "kv/kv-cache.cc",
        "kv/kv-storage.cc",
        "pixels/measure.cc",
        "pixels/normalise.cc",
        "pixels/resize.cc",
        "stream/block.cc",
        "stream/contents.cc",
        "stream/enforcer.cc",
        "stream/heads-step.cc",
        "stream/ledger.cc",
        "stream/matches.cc",
        "stream/policy.cc",
        "stream/record.cc",
        "stream/reducers.cc",
        "stream/scorer.cc",
        "stream/state.cc",
        "stream/stream-cache.cc",
        "stream/view.cc",
        "stream/worth-step.cc",
        "vectors/search.cc"
      ],
      "include_dirs": [".", "<!(node -p \"require('node-addon-api').include_dir\")"],
      "defines": ["NAPI_VERSION=8", "NAPI_CPP_EXCEPTIONS", "NODE_ADDON_API_DISABLE_DEPRECATED"],
      "cflags_cc!": ["-fno-exceptions"],
      # Without fused multiply-add, x64 and arm64 give the same bits.
      "cflags_cc": ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-fvisibility=hidden"]
    }
  ]
}

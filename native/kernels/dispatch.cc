#include "kernels/kernels.h"

#if defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace lookback {
namespace {

const Kernels& detect() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return kAvx2Kernels;
#elif defined(__aarch64__) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMD) return kNeonKernels;
#endif
  return kScalarKernels;
}

}  // namespace

const Kernels& bestKernels() {
  static const Kernels& best = detect();
  return best;
}

}  // namespace lookback

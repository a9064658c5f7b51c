#include "kv/kv-storage.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

namespace lookback {
namespace {

// A plane has to fit in one JavaScript typed array.
constexpr uint64_t kMaxPlaneBytes = uint64_t{1} << 30;
constexpr uint64_t kMaxTotalBytes = uint64_t{16} << 30;

}  // namespace

using std::to_string;

KvStorage::KvStorage(const Kernels& kernels, const KvShape& shape) : kernels_(kernels), shape_(shape) {
  if (shape.bytesPerValue != 2 && shape.bytesPerValue != 4) {
    throw std::invalid_argument("bytesPerValue: expected 2 or 4");
  }
  const size_t bytes = totalBytes();
  if (shape.planeBytes() > kMaxPlaneBytes || bytes > kMaxTotalBytes) {
    throw std::invalid_argument("room for " + to_string(shape.capacityTokens) +
                                " tokens: a cache takes at most 2 GiB a layer and 16 GiB in all");
  }
  // A page costs no RAM until it is written.
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  memory_.reset(static_cast<uint8_t*>(memory), [bytes](uint8_t* block) { munmap(block, bytes); });
}

void KvStorage::checkNumbers(const std::string& name, const Bytes& bytes) const {
  const auto start = reinterpret_cast<uintptr_t>(bytes.data);
  const auto own = reinterpret_cast<uintptr_t>(memory_.get());
  // Eviction would move such tokens before they were read.
  if (start < own + totalBytes() && start + bytes.size > own) {
    throw std::invalid_argument(name + ": expected a copy, got a view of this cache");
  }
  const auto allFinite = shape_.bytesPerValue == 2 ? kernels_.allFiniteHalves : kernels_.allFiniteFloats;
  if (!allFinite(bytes.data, bytes.size / shape_.bytesPerValue)) {
    throw std::invalid_argument(name + ": expected finite numbers, got NaN or infinity");
  }
}

size_t KvStorage::checkFresh(const FreshKv& fresh) const {
  if (fresh.keys.size() != shape_.layers || fresh.values.size() != shape_.layers) {
    throw std::invalid_argument("expected keys and values for " + to_string(shape_.layers) + " layers, got " +
                                to_string(fresh.keys.size()) + " and " + to_string(fresh.values.size()));
  }
  const size_t bytes = fresh.keys[0].size;
  if (bytes % shape_.slotBytes() != 0) {
    throw std::invalid_argument("keys[0]: expected whole tokens of " + to_string(shape_.slotBytes()) +
                                " bytes, got " + to_string(bytes) + " bytes");
  }
  for (size_t plane = 0; plane < shape_.planes(); ++plane) {
    const std::string name = itemName(plane % 2 == 0 ? "keys" : "values", plane / 2);
    if (fresh.plane(plane).size != bytes) {
      throw std::invalid_argument(name + ": expected " + to_string(bytes) + " bytes like keys[0], got " +
                                  to_string(fresh.plane(plane).size));
    }
    checkNumbers(name, fresh.plane(plane));
  }
  return bytes / shape_.slotBytes();
}

void KvStorage::write(const FreshKv& fresh, size_t firstSlot) {
  for (size_t plane = 0; plane < shape_.planes(); ++plane) {
    std::copy_n(fresh.plane(plane).data, fresh.plane(plane).size, at(plane, firstSlot));
  }
}

void KvStorage::moveSlots(size_t from, size_t to, size_t count) {
  for (size_t plane = 0; plane < shape_.planes(); ++plane) {
    std::memmove(at(plane, to), at(plane, from), count * shape_.slotBytes());
  }
}

void KvStorage::dropPages() { madvise(memory_.get(), totalBytes(), MADV_DONTNEED); }

}  // namespace lookback

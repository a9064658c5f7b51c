#include "kv/kv-storage.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

namespace lookback {
namespace {

// A plane has to fit in one JavaScript typed array.
constexpr uint64_t kMaxPlaneBytes = uint64_t{1} << 30;
constexpr uint64_t kMaxTotalBytes = uint64_t{16} << 30;

}  // namespace

KvStorage::KvStorage(const KvShape& shape) : shape_(shape) {
  if (shape.bytesPerValue != 2 && shape.bytesPerValue != 4) {
    throw std::invalid_argument("bytesPerValue: expected 2 or 4");
  }
  if (shape.planeBytes() > kMaxPlaneBytes || planeCount() * shape.planeBytes() > kMaxTotalBytes) {
    throw std::invalid_argument("capacityTokens: a cache takes at most 2 GiB a layer and 16 GiB in all");
  }
  // calloc leaves large blocks untouched, so empty slots cost no RAM.
  void* memory = std::calloc(planeCount(), shape.planeBytes());
  if (memory == nullptr) throw std::bad_alloc();
  memory_.reset(static_cast<uint8_t*>(memory), [](uint8_t* block) { std::free(block); });
  arrivals_.reserve(shape.capacityTokens);
}

bool KvStorage::overlaps(const Bytes& bytes) const {
  const auto address = [](const uint8_t* p) { return reinterpret_cast<uintptr_t>(p); };
  return address(bytes.data) < address(plane(planeCount())) &&
         address(bytes.data) + bytes.size > address(plane(0));
}

void KvStorage::append(const std::vector<Bytes>& newKeys, const std::vector<Bytes>& newValues,
                       size_t tokens) {
  const size_t offset = length() * shape_.slotBytes();
  for (size_t layer = 0; layer < shape_.layers; ++layer) {
    std::copy_n(newKeys[layer].data, newKeys[layer].size, keys(layer) + offset);
    std::copy_n(newValues[layer].data, newValues[layer].size, values(layer) + offset);
  }
  for (size_t i = 0; i < tokens; ++i) arrivals_.push_back(appended_++);
}

void KvStorage::remove(const std::vector<size_t>& slots) {
  const size_t slotBytes = shape_.slotBytes();
  for (size_t i = 0; i < slots.size(); ++i) {
    // The survivors up to the next removed slot move as one run.
    const size_t from = slots[i] + 1;
    const size_t to = slots[i] - i;
    const size_t count = (i + 1 < slots.size() ? slots[i + 1] : length()) - from;
    if (count == 0) continue;
    for (size_t p = 0; p < planeCount(); ++p) {
      std::memmove(plane(p) + to * slotBytes, plane(p) + from * slotBytes, count * slotBytes);
    }
    std::copy_n(arrivals_.begin() + from, count, arrivals_.begin() + to);
  }
  truncate(length() - slots.size());
}

}  // namespace lookback

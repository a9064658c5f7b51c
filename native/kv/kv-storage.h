// The memory of a KV cache: for each layer, a plane of keys and a plane of values, each
// [capacityTokens, kvHeads, headDim]. Live tokens fill the first slots, oldest first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace lookback {

constexpr size_t kMaxLayers = 256;
constexpr size_t kMaxKvHeads = 256;
constexpr size_t kMaxHeadDim = 1024;
constexpr size_t kMaxCapacityTokens = 1 << 20;

struct KvShape {
  size_t layers;
  size_t kvHeads;
  size_t headDim;
  size_t capacityTokens;
  size_t bytesPerValue;

  size_t slotBytes() const { return kvHeads * headDim * bytesPerValue; }
  size_t planeBytes() const { return capacityTokens * slotBytes(); }
};

struct Bytes {
  const uint8_t* data;
  size_t size;
};

class KvStorage {
 public:
  // Takes counts within the limits above. Throws if the shape needs too much memory.
  explicit KvStorage(const KvShape& shape);

  const KvShape& shape() const { return shape_; }
  size_t length() const { return arrivals_.size(); }
  uint8_t* keys(size_t layer) const { return plane(2 * layer); }
  uint8_t* values(size_t layer) const { return plane(2 * layer + 1); }
  // How many tokens were appended before the one in this slot.
  uint64_t arrival(size_t slot) const { return arrivals_[slot]; }
  // Shared, so that a view can outlive the cache.
  const std::shared_ptr<uint8_t>& memory() const { return memory_; }
  bool overlaps(const Bytes& bytes) const;

  // The caller has checked the sizes and made room.
  void append(const std::vector<Bytes>& keys, const std::vector<Bytes>& values, size_t tokens);
  // Removes these slots, given in rising order, and closes the gaps.
  void remove(const std::vector<size_t>& slots);
  void truncate(size_t length) { arrivals_.resize(length); }

 private:
  uint8_t* plane(size_t index) const { return memory_.get() + index * shape_.planeBytes(); }
  size_t planeCount() const { return 2 * shape_.layers; }

  KvShape shape_;
  std::shared_ptr<uint8_t> memory_;
  std::vector<uint64_t> arrivals_;
  uint64_t appended_ = 0;
};

}  // namespace lookback

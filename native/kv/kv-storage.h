// The memory of a KV cache: for each layer, a plane of keys and a plane of values, each
// [capacityTokens, kvHeads, headDim]. What a slot holds is its owner's business.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/kernels.h"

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

  size_t slotValues() const { return kvHeads * headDim; }
  size_t slotBytes() const { return slotValues() * bytesPerValue; }
  size_t planeBytes() const { return capacityTokens * slotBytes(); }
  size_t planes() const { return 2 * layers; }
};

struct Bytes {
  const uint8_t* data;
  size_t size;
};

// For each layer, [tokens, kvHeads, headDim].
struct FreshKv {
  std::vector<Bytes> keys;
  std::vector<Bytes> values;

  const Bytes& plane(size_t index) const { return (index % 2 == 0 ? keys : values)[index / 2]; }
};

inline std::string itemName(const std::string& list, size_t index) {
  return list + "[" + std::to_string(index) + "]";
}

class KvStorage {
 public:
  // Takes counts within the limits above. Throws if the shape needs too much memory.
  KvStorage(const Kernels& kernels, const KvShape& shape);

  const KvShape& shape() const { return shape_; }
  // Layer n has its keys in plane 2n and its values in plane 2n + 1.
  uint8_t* at(size_t plane, size_t slot) const {
    return memory_.get() + plane * shape_.planeBytes() + slot * shape_.slotBytes();
  }
  uint8_t* keys(size_t layer) const { return at(2 * layer, 0); }
  uint8_t* values(size_t layer) const { return at(2 * layer + 1, 0); }
  // Shared, so that a view can outlive the cache.
  const std::shared_ptr<uint8_t>& memory() const { return memory_; }

  // Throws unless these are finite numbers that lie outside the planes.
  void checkNumbers(const std::string& name, const Bytes& bytes) const;
  // Checks the sizes too, and returns the number of tokens.
  size_t checkFresh(const FreshKv& fresh) const;

  // The caller has checked `fresh` and made room.
  void write(const FreshKv& fresh, size_t firstSlot);
  // The two runs may overlap.
  void moveSlots(size_t from, size_t to, size_t count);
  // Gives the RAM back. The addresses stay valid.
  void dropPages();

 private:
  size_t totalBytes() const { return shape_.planes() * shape_.planeBytes(); }

  const Kernels& kernels_;
  KvShape shape_;
  std::shared_ptr<uint8_t> memory_;
};

}  // namespace lookback

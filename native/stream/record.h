// The envelope of everything that is stored. All numbers are little-endian, with no padding:
//
//   4 letters  what it is
//   u32        the version of that format
//   ...        its fields
//   u64        checksum of all the bytes before it
//
// The checksum starts as the number of those bytes. For each 8 of them (the last 0 to 7 are padded with
// zeros, and always count), it is rotated left by 29 bits, xored with them as a u64, and multiplied by
// 0x9e3779b97f4a7c15. Each round can be undone, so damage within one word always shows.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "kv/kv-storage.h"

namespace lookback {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are copied as they lie in memory");

struct RecordFormat {
  char letters[5];
  uint32_t version;
  const char* description;
};

uint64_t checksum(const uint8_t* bytes, size_t size);

class RecordWriter {
 public:
  // `fieldBytes` is only a hint.
  RecordWriter(const RecordFormat& format, size_t fieldBytes);

  // Room for the caller to fill before the next call.
  uint8_t* extend(size_t bytes) {
    bytes_.resize(bytes_.size() + bytes);
    return bytes_.data() + bytes_.size() - bytes;
  }
  template <typename T>
  void put(T value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }
  // Four u32: layers, kvHeads, headDim and bytesPerValue.
  void putShape(const KvShape& shape);
  std::vector<uint8_t> finish();

 private:
  std::vector<uint8_t> bytes_;
};

// Every failure throws, and begins with `name`.
class RecordReader {
 public:
  RecordReader(const RecordFormat& format, const Bytes& bytes, const std::string& name);

  const uint8_t* take(size_t bytes) {
    require(bytes <= rest_.size, "it ends early");
    rest_ = {rest_.data + bytes, rest_.size - bytes};
    return rest_.data - bytes;
  }
  template <typename T>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }
  // Reads a u32 that has to be the same as this cache's.
  void expect(const char* field, size_t own);
  void expectShape(const KvShape& shape);
  void expectEnd() const { require(rest_.size == 0, "it has bytes left over"); }
  void require(bool holds, const char* problem) const {
    if (!holds) refuse(std::string("damaged: ") + problem);
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const;

  Bytes rest_;
  std::string name_;
};

}  // namespace lookback

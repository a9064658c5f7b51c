#include "stream/record.h"

#include <stdexcept>

namespace lookback {
namespace {

constexpr size_t kLetterBytes = 4;
constexpr size_t kEnvelopeBytes = kLetterBytes + sizeof(uint32_t) + sizeof(uint64_t);

}  // namespace

using std::to_string;

uint64_t checksum(const uint8_t* bytes, size_t size) {
  uint64_t sum = size;
  const auto mix = [&](size_t offset, size_t count) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + offset, count);
    sum = ((sum << 29 | sum >> 35) ^ word) * 0x9e3779b97f4a7c15;
  };
  for (size_t offset = 0; offset + 8 <= size; offset += 8) mix(offset, 8);
  mix(size - size % 8, size % 8);
  return sum;
}

RecordWriter::RecordWriter(const RecordFormat& format, size_t fieldBytes) {
  bytes_.reserve(kEnvelopeBytes + fieldBytes);
  std::memcpy(extend(kLetterBytes), format.letters, kLetterBytes);
  put(format.version);
}

void RecordWriter::putShape(const KvShape& shape) {
  for (const size_t field : {shape.layers, shape.kvHeads, shape.headDim, shape.bytesPerValue})
    put<uint32_t>(field);
}

std::vector<uint8_t> RecordWriter::finish() {
  put(checksum(bytes_.data(), bytes_.size()));
  return std::move(bytes_);
}

RecordReader::RecordReader(const RecordFormat& format, const Bytes& bytes, const std::string& name)
    : rest_(bytes), name_(name) {
  if (bytes.size < kEnvelopeBytes || std::memcmp(take(kLetterBytes), format.letters, kLetterBytes) != 0) {
    refuse(std::string("expected ") + format.description);
  }
  const uint32_t version = get<uint32_t>();
  if (version != format.version) {
    refuse("expected format version " + to_string(format.version) + ", got " + to_string(version));
  }
  uint64_t stored;
  rest_.size -= sizeof stored;
  std::memcpy(&stored, rest_.data + rest_.size, sizeof stored);
  require(stored == checksum(bytes.data, bytes.size - sizeof stored), "its checksum is wrong");
}

void RecordReader::expect(const char* field, size_t own) {
  const uint32_t stored = get<uint32_t>();
  if (stored != own) {
    refuse(std::string("made with ") + field + " " + to_string(stored) + ", but this cache has " +
           to_string(own));
  }
}

void RecordReader::expectShape(const KvShape& shape) {
  expect("layers", shape.layers);
  expect("kvHeads", shape.kvHeads);
  expect("headDim", shape.headDim);
  expect("bytesPerValue", shape.bytesPerValue);
}

void RecordReader::refuse(const std::string& problem) const {
  throw std::invalid_argument(name_ + ": " + problem);
}

}  // namespace lookback

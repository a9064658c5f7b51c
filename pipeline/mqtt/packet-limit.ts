/** The largest packet that Lookback sends, and that its embedded broker takes. */
export const MAX_PACKET_BYTES: number = 1024 * 1024;

const MAX_LENGTH_FIELD_BYTES: number = 4;

/**
 * Follows the packet boundaries in one MQTT byte stream. The function returned takes each chunk in turn, and
 * gives false once a header announces a packet over the limit: before that packet's body has been buffered.
 */
export function packetSizeCheck(maxPacketBytes: number): (chunk: Uint8Array) => boolean {
  let headerBytes = 0;
  let bodyBytes = 0;
  let skipBytes = 0;
  return (chunk: Uint8Array): boolean => {
    let offset = skipBytes;
    while (offset < chunk.length) {
      const byte = chunk[offset++] as number;
      // After the type byte comes the body's length, seven bits a byte, lowest first.
      if (++headerBytes === 1) continue;
      bodyBytes += (byte & 0x7f) * 128 ** (headerBytes - 2);
      if (headerBytes + bodyBytes > maxPacketBytes || headerBytes > 1 + MAX_LENGTH_FIELD_BYTES) return false;
      if (byte & 0x80) continue;
      offset += bodyBytes;
      headerBytes = 0;
      bodyBytes = 0;
    }
    skipBytes = offset - chunk.length;
    return true;
  };
}

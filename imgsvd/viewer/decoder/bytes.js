// Fields, chunks, checksums and zlib streams.

import { damaged } from "./errors.js";

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

const MAX_INFLATED_BYTES = 16_000_000;
const STREAM_PART = 65_536;

/** Reads little-endian fields in order, and never past the end. */
export class Reader {
  /** @param {Bytes} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** @param {number} count */
  take(count) {
    if (count > this.bytes.length - this.at) throw damaged("it is cut short");
    this.at += count;
    return this.bytes.subarray(this.at - count, this.at);
  }

  rest() {
    return this.take(this.bytes.length - this.at);
  }

  unsigned(size = 1) {
    return this.take(size).reduceRight((value, byte) => 256 * value + byte, 0);
  }

  /** @param {2 | 4 | 8} size */
  float(size) {
    if (size === 2) return halfFloat(this.unsigned(2));
    const view = new DataView(this.take(size).slice().buffer);
    return size === 4 ? view.getFloat32(0, true) : view.getFloat64(0, true);
  }

  chunk() {
    let length = 0;
    for (let place = 0; place < 6; place++) {
      const byte = this.unsigned();
      length += (byte % 128) * 128 ** place;
      if (byte < 128) return this.take(length);
    }
    throw damaged("a length is out of range");
  }

  finish() {
    if (this.at < this.bytes.length) throw damaged("bytes follow its end");
  }
}

/** @param {number} bits */
export function halfFloat(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

/**
 * Copies of the chunks that make up a payload. A copy can go to a worker without the rest of the file.
 * @param {Bytes} payload
 * @param {number} count
 */
export function splitChunks(payload, count) {
  const reader = new Reader(payload);
  const chunks = [];
  while (chunks.length < count) chunks.push(reader.chunk().slice());
  reader.finish();
  return chunks;
}

// Entry 256 k + b is the remainder of the byte b and k zero bytes, so that four bytes are taken at a time.
const CRC_TABLE = new Int32Array(1024);
for (let i = 0; i < 1024; i++) {
  let value = i < 256 ? i : CRC_TABLE[i - 256];
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  CRC_TABLE[i] = value;
}

/** @param {Bytes} bytes */
export function crc32(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let crc = -1;
  let at = 0;
  for (; at + 4 <= bytes.length; at += 4) {
    crc ^= view.getInt32(at, true);
    const low = CRC_TABLE[768 + (crc & 255)] ^ CRC_TABLE[512 + ((crc >>> 8) & 255)];
    crc = low ^ CRC_TABLE[256 + ((crc >>> 16) & 255)] ^ CRC_TABLE[crc >>> 24];
  }
  for (; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** @param {Bytes} bytes */
export function adler32(bytes) {
  let low = 1,
    high = 0;
  for (let at = 0; at < bytes.length; low %= 65521, high %= 65521) {
    // With this few bytes at a time, the sums stay within 31 bits.
    for (const end = Math.min(at + 2048, bytes.length); at < end; at++) {
      low += bytes[at];
      high += low;
    }
  }
  return (high << 16) | low;
}

/**
 * Bytes as a stream. A Blob would do, but on a page opened from disk Safari lets no worker read one.
 * @param {Bytes} bytes
 */
export function streamOf(bytes) {
  return new ReadableStream({
    start(stream) {
      // In parts, so that a reader can stop before all of them are inflated.
      for (let at = 0; at < bytes.length; at += STREAM_PART) stream.enqueue(bytes.subarray(at, at + STREAM_PART));
      stream.close();
    },
  });
}

/**
 * @param {Bytes} bytes a zlib stream
 * @param {string} name what it holds, for the error
 * @param {number} least how few bytes it may hold
 * @param {number} most
 */
export async function inflate(bytes, name, least = 1, most = MAX_INFLATED_BYTES) {
  const reader = streamOf(bytes).pipeThrough(new DecompressionStream("deflate")).getReader();
  const unreadable = damaged(`its ${name} is unreadable`);
  const parts = [];
  let length = 0;
  for (;;) {
    // Only a failure of this read means that the file is damaged. Any other failure is the browser's.
    const { value } = await reader.read().catch(() => Promise.reject(unreadable));
    if (!value) break;
    parts.push(value);
    length += value.length;
    if (length > most) throw unreadable;
  }
  const whole = joined(parts);
  // A stream ends with its checksum. Unlike browsers, Node lets other bytes follow it.
  const end = bytes.subarray(-4).reduce((value, byte) => (value << 8) | byte, 0);
  if (length < least || end !== adler32(whole)) throw unreadable;
  return whole;
}

/** @param {Bytes[]} parts */
export function joined(parts) {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

// The `values` section: each coded number picks a bin, which gives a sample's high bits. The low bits are stored.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header, Samples } from "../container.js" */
import { inflate, Reader, splitChunks } from "../bytes.js";
import { damaged } from "../errors.js";
import { samplesOfBits } from "./types.js";

const MOST_BINS = 2 ** 16;

/**
 * @param {Bytes} payload
 * @param {Header} header
 */
export async function readBins(payload, { type, depth, frames }) {
  const size = depth / 8;
  const reader = new Reader(payload);
  const table = await inflate(reader.chunk(), "table of values", 1, MOST_BINS * (size + 2));
  const count = table.length / (size + 2);
  if (!Number.isInteger(count)) throw damaged("its table of values is cut short");
  const [widths, shifts] = [size, size + 1].map((row) => table.subarray(row * count, (row + 1) * count));
  if (widths.some((width, bin) => width + shifts[bin] > depth)) throw damaged("its table of values is out of range");

  // Samples are built byte by byte, lowest first, which serves every size without BigInt arithmetic.
  const bases = new Uint8Array(count * size);
  for (let bin = 0; bin < count; bin++) {
    for (let byte = 0, sum = 0; byte < size; byte++) {
      sum = (sum >> 8) + table[byte * count + bin] + (bin ? bases[(bin - 1) * size + byte] : 0);
      bases[bin * size + byte] = sum;
    }
  }
  const streams = splitChunks(reader.rest(), widths.some(Boolean) ? frames : 0);

  return {
    codedType: count <= 256 ? "uint8" : "uint16",

    /**
     * @param {Samples} bins one frame's
     * @param {number} frame from 0
     */
    async restore(bins, frame) {
      const bits = new Uint8Array(bins.length * size);
      let lowBitCount = 0;
      for (let n = 0; n < bins.length; n++) {
        if (bins[n] >= count) throw damaged("a sample's value is not in its table");
        for (let byte = 0; byte < size; byte++) bits[n * size + byte] = bases[bins[n] * size + byte];
        lowBitCount += widths[bins[n]];
      }
      if (streams.length) {
        const length = Math.ceil(lowBitCount / 8);
        addLowBits(await inflate(streams[frame], "stream of low bits", length, length), bits, bins, widths, shifts);
      }
      return samplesOfBits(bits, type);
    },
  };
}

/** @type {(low: Bytes, bits: Bytes, bins: Samples, widths: Bytes, shifts: Bytes) => void} */
function addLowBits(low, bits, bins, widths, shifts) {
  const size = bits.length / bins.length;
  for (let n = 0, from = 0, used = 0; n < bins.length; n++) {
    const stop = shifts[bins[n]] + widths[bins[n]];
    for (let bit = shifts[bins[n]]; bit < stop; ) {
      const count = Math.min(stop - bit, 8 - used, 8 - (bit & 7)); // within one byte on both sides
      bits[n * size + (bit >> 3)] |= ((low[from] >> used) & ((1 << count) - 1)) << (bit & 7);
      bit += count;
      used = (used + count) & 7;
      if (used === 0) from++;
    }
  }
}

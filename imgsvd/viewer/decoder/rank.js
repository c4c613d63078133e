// The rank layout: each channel is a sum of outer products.

/** @import { Bytes } from "./bytes.js" */
/** @import { Header, Sections } from "./container.js" */
/** @import { Memo } from "./memo.js" */
/** @import { Runner, Tile } from "./tiles.js" */
import { readAlpha } from "./alpha.js";
import { Reader, splitChunks } from "./bytes.js";
import { SAMPLE_ARRAYS } from "./container.js";
import { inverseCosineTransform, runningSum } from "./cosine.js";
import { damaged, IsvdError, tooMuchWork } from "./errors.js";
import { MAX_PRODUCTS, roundUp, sumOuterProducts } from "./product.js";
import { bitLength, clip, IntegerDecoder } from "./range-decoder.js";
import { allTiles, inLanes, paste } from "./tiles.js";

const MAX_FACTOR_VALUES = 300_000_000;
const MAX_RANK_SIDE = 1_000_000;

/**
 * @typedef {object} Factors
 * @property {Float32Array} lefts channel, component, row
 * @property {Float32Array} rights channel, component, column
 */

/**
 * @param {Header} header
 * @param {Sections} sections
 * @param {number} rank
 * @param {Runner} runner
 * @param {Memo} memo
 */
export async function decodeRankLayout(header, sections, rank, runner, memo) {
  const { width, height, colours, channels } = header;
  if (header.rank * (height + width + 1) * colours > MAX_FACTOR_VALUES) {
    throw new IsvdError("its factors are over the limit of 300,000,000 numbers");
  }
  if (rank * height * width * colours > MAX_PRODUCTS || Math.max(height, width) > MAX_RANK_SIDE) {
    throw tooMuchWork(`${width}×${height} at rank ${rank}`);
  }
  const tiles = allTiles(height, width);
  const alphas = sections.A && splitChunks(sections.A, tiles.length);
  // All the factors are read, whatever the rank, since a slider will ask for others next.
  const factors = await memo.get("factors", 0, () => runner.run(readFactors, { header, payload: sections.F.slice() }));
  const pixels = new SAMPLE_ARRAYS[header.type](width * height * channels);
  await inLanes(runner, tiles.length, async (index) => {
    const tile = tiles[index];
    const lefts = cutVectors(factors.lefts, colours, height, rank, tile.top, tile.height);
    const rights = cutVectors(factors.rights, colours, width, rank, tile.left, tile.width);
    const input = { header, tile, rank, lefts, rights, alpha: alphas?.[index] };
    paste(await runner.run(sumLayers, input, [...lefts, ...rights]), tile, pixels, header);
  });
  return pixels;
}

/**
 * For each channel, `length` entries from `start` of its first `rank` vectors, padded for `sumOuterProducts`.
 * @param {Float32Array} vectors
 * @param {number} colours
 * @param {number} side
 * @param {number} rank
 * @param {number} start
 * @param {number} length
 */
function cutVectors(vectors, colours, side, rank, start, length) {
  const padded = roundUp(length, 4);
  return Array.from({ length: colours }, (_, channel) => {
    const cut = new Float32Array(rank * padded);
    for (let k = 0, at = (channel * vectors.length) / colours + start; k < rank; k++, at += side) {
      cut.set(vectors.subarray(at, at + length), k * padded);
    }
    return cut;
  });
}

/**
 * The components, scaled so that a layer is just left × right.
 * @param {{ header: Header, payload: Bytes }} input
 * @returns {Factors}
 */
export function readFactors({ header, payload }) {
  const { rank } = header;
  const reader = new Reader(payload);
  const step = reader.float(8);
  const deltas = reader.unsigned();
  if (!(step >= 1e-4 && step <= 1e9) || deltas > 1) throw damaged("its step is out of range");
  const decoder = new IntegerDecoder(reader.rest());
  const sides = [header.height, header.width].map((length) => ({
    length,
    /** @type {Float64Array[]} the latest vectors of integers, newest first */
    earlier: [],
    transform: deltas ? runningSum : inverseCosineTransform(length),
    vectors: new Float32Array(header.colours * rank * length),
  }));

  for (let k = 0; k < rank; k++) {
    for (let channel = 0; channel < header.colours; channel++) {
      const distances = [header.colours, 2 * header.colours, ...(channel > 0 ? [1] : [])];
      const pair = sides.map(({ length, earlier, transform }) => {
        const neighbours = distances.map((distance) => earlier[distance - 1]).filter(Boolean);
        earlier.unshift(readVector(decoder, length, neighbours, deltas));
        earlier.splice(2 * header.colours);
        const vector = earlier[0].slice();
        transform(vector);
        return vector;
      });
      const [left, right] = pair.map((vector) => Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)));
      const scale = left * right > 0 ? Math.sqrt(step / Math.sqrt(left * right)) : 0;
      for (const [side, { length, vectors }] of sides.entries()) {
        vectors.set(
          pair[side].map((value) => scale * value),
          (channel * rank + k) * length,
        );
      }
    }
  }
  decoder.stream.finish();
  return { lefts: sides[0].vectors, rights: sides[1].vectors };
}

/** @type {(decoder: IntegerDecoder, n: number, neighbours: Float64Array[], deltas: number) => Float64Array} */
function readVector(decoder, n, neighbours, deltas) {
  const hint = new Float64Array(n);
  for (const neighbour of neighbours) for (let i = 0; i < n; i++) hint[i] += 16 * Math.abs(neighbour[i]);
  for (let i = 0; i < n; i++) hint[i] = Math.floor(hint[i] / Math.max(neighbours.length, 1));

  const vector = new Float64Array(n);
  const used = Math.min(decoder.stream.raw(bitLength(n)), n);
  for (let i = 0, recent = hint[0]; i < used; i++) {
    const around = hint[Math.max(i - 1, 0)] + hint[i] + hint[Math.min(i + 1, n - 1)];
    const blended = neighbours.length ? Math.floor((3 * recent + around) / 6) : recent;
    vector[i] = decoder.integer(deltas ? hint[i] : blended);
    recent += Math.floor((16 * Math.abs(vector[i]) - recent) / 4);
  }
  return vector;
}

/**
 * A tile's pixels.
 * @param {object} input
 * @param {Header} input.header
 * @param {Tile} input.tile
 * @param {number} input.rank
 * @param {Float32Array[]} input.lefts
 * @param {Float32Array[]} input.rights
 * @param {Bytes} [input.alpha]
 */
export function sumLayers({ header, tile, rank, lefts, rights, alpha }) {
  const { channels } = header;
  const peak = 2 ** header.depth - 1;
  const [height, width] = [roundUp(tile.height, 4), roundUp(tile.width, 4)];
  const plane = new Float32Array(height * width);
  const pixels = new SAMPLE_ARRAYS[header.type](tile.height * tile.width * channels);
  for (let channel = 0; channel < header.colours; channel++) {
    sumOuterProducts(lefts[channel], rights[channel], rank, height, width, plane, 0, width);
    for (let y = 0, at = channel; y < tile.height; y++) {
      for (let x = 0; x < tile.width; x++, at += channels) pixels[at] = clip(plane[y * width + x] + 0.5, 0, peak);
    }
  }
  if (alpha) readAlpha(alpha, pixels, tile, header);
  return pixels;
}

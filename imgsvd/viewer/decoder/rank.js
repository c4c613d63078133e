// The rank layout: each channel, or each block of it, is a sum of outer products.

/** @import { Bytes } from "./bytes.js" */
/** @import { Header, Samples } from "./container.js" */
/** @import { CodedFile, FrameRequest } from "./frames.js" */
/** @import { Tile } from "./tiles.js" */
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

const RANK_FLAGS = { deltas: 1, blocks: 2, ycbcr: 4 };

/**
 * The vectors of all blocks. A strip is a column of blocks for the left vectors, and a row of them for the right.
 * @typedef {object} Factors
 * @property {Float32Array} lefts channel, strip, component, row
 * @property {Float32Array} rights channel, strip, component, column
 */

/**
 * What the payload says before its stream. Without blocks, the picture is one block.
 * @param {Header} header
 * @param {Bytes} payload
 */
function readRankPrefix({ version, width, height, colours, rank }, payload) {
  const reader = new Reader(payload);
  const step = reader.float(8);
  const flags = reader.unsigned();
  if (!(step >= 1e-4 && step <= 1e9)) throw damaged("its step is out of range");
  const variant = flags & ~RANK_FLAGS.deltas;
  const size = variant && version >= 3 ? reader.unsigned(4) : 0;
  const hasBlocks = variant === RANK_FLAGS.blocks && rank <= size && size < Math.max(height, width);
  const isYCbCr = variant === RANK_FLAGS.ycbcr && size >= 1 && size <= rank && colours === 3;
  if (variant && !hasBlocks && !isYCbCr) throw damaged("its blocks or its chroma rank do not fit its header");
  const [blockHeight, blockWidth] = [height, width].map((side) => (hasBlocks ? Math.min(size, side) : side));
  const [rows, columns] = [Math.ceil(height / blockHeight), Math.ceil(width / blockWidth)];
  const scheme = { blockHeight, blockWidth, rows, columns, isYCbCr, chromaRank: isYCbCr ? size : rank };
  return { step, deltas: flags & RANK_FLAGS.deltas, scheme, stream: reader.rest() };
}

/** @type {(file: CodedFile, request: FrameRequest) => Promise<Samples>} */
export async function decodeRankLayout({ header, sections, memo }, { rank, runner }) {
  const { width, height, colours, channels } = header;
  const { scheme } = readRankPrefix(header, sections.F);
  const { blockHeight, blockWidth, rows, columns } = scheme;
  if (header.rank * (blockHeight + blockWidth + 1) * rows * columns * colours > MAX_FACTOR_VALUES) {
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
    const down = blockSpans(tile.top, tile.height, blockHeight);
    const across = blockSpans(tile.left, tile.width, blockWidth);
    /** @type {Float32Array[][]} */
    const [lefts, rights] = [[], []];
    for (let channel = 0; channel < colours; channel++) {
      for (const { block } of across) {
        const strip = factors.lefts.subarray((channel * columns + block) * header.rank * height);
        lefts.push(cutVectors(strip, height, rank, tile.top, tile.height));
      }
      for (const { block } of down) {
        const strip = factors.rights.subarray((channel * rows + block) * header.rank * width);
        rights.push(cutVectors(strip, width, rank, tile.left, tile.width));
      }
    }
    const input = { header, tile, rank, down, across, lefts, rights, scheme, alpha: alphas?.[index] };
    paste(await runner.run(sumLayers, input, [...lefts, ...rights]), tile, pixels, header);
  });
  return pixels;
}

/**
 * Where blocks of this size cut a tile's side. Each `start` is counted from the tile's edge.
 * @param {number} edge
 * @param {number} length
 * @param {number} size
 */
function blockSpans(edge, length, size) {
  const found = [];
  for (let block = Math.floor(edge / size); block * size < edge + length; block++) {
    const start = Math.max(block * size - edge, 0);
    found.push({ block, start, length: Math.min((block + 1) * size - edge, length) - start });
  }
  return found;
}

/**
 * `length` entries from `start` of the first `rank` vectors, padded for `sumOuterProducts`.
 * @param {Float32Array} vectors
 * @param {number} stride
 * @param {number} rank
 * @param {number} start
 * @param {number} length
 */
function cutVectors(vectors, stride, rank, start, length) {
  const padded = roundUp(length, 4);
  const cut = new Float32Array(rank * padded);
  for (let k = 0, at = start; k < rank; k++, at += stride) cut.set(vectors.subarray(at, at + length), k * padded);
  return cut;
}

/**
 * The components, scaled so that a layer is just left × right.
 * @param {{ header: Header, payload: Bytes }} input
 * @returns {Factors}
 */
export function readFactors({ header, payload }) {
  const { rank, colours } = header;
  const { step, deltas, scheme, stream } = readRankPrefix(header, payload);
  const { rows, columns } = scheme;
  const decoder = new IntegerDecoder(stream);
  const transformOf = (/** @type {number} */ length) => (deltas ? runningSum : inverseCosineTransform(length));
  const sides = [
    [header.height, scheme.blockHeight, columns],
    [header.width, scheme.blockWidth, rows],
  ].map(([length, size, strips]) => ({
    length,
    size,
    strips,
    /** @type {Float64Array[][]} for each channel, its two latest vectors of integers, newest first */
    latest: [[], [], []],
    transform: transformOf(size),
    edgeTransform: transformOf(length % size || 1),
    vectors: new Float32Array(colours * strips * rank * length),
  }));

  for (let k = 0; k < rank; k++) {
    for (let channel = 0; channel < (k < scheme.chromaRank ? colours : 1); channel++) {
      const integers = sides.map(({ size, latest }) => {
        const neighbours = channel ? [...latest[channel], latest[channel - 1][0]] : latest[0];
        const vector = readVector(decoder, size * rows * columns, neighbours, deltas);
        latest[channel] = [vector, ...latest[channel].slice(0, 1)];
        return vector;
      });
      for (let block = 0; block < rows * columns; block++) {
        const place = [Math.floor(block / columns), block % columns];
        const pair = sides.map(({ length, size, transform, edgeTransform }, side) => {
          const vector = new Float64Array(Math.min(size, length - place[side] * size));
          for (let i = 0; i < vector.length; i++) vector[i] = integers[side][i * rows * columns + block];
          (vector.length === size ? transform : edgeTransform)(vector);
          return vector;
        });
        const [left, right] = pair.map((vector) => Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)));
        const scale = left * right > 0 ? Math.sqrt(step / Math.sqrt(left * right)) : 0;
        for (const [side, { length, size, strips, vectors }] of sides.entries()) {
          const at = ((channel * strips + place[1 - side]) * rank + k) * length + place[side] * size;
          for (let i = 0; i < pair[side].length; i++) vectors[at + i] = scale * pair[side][i];
        }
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
 * @param {ReturnType<typeof blockSpans>} input.down
 * @param {ReturnType<typeof blockSpans>} input.across
 * @param {Float32Array[]} input.lefts for each channel and each span across
 * @param {Float32Array[]} input.rights for each channel and each span down
 * @param {{ isYCbCr: boolean, chromaRank: number }} input.scheme
 * @param {Bytes} [input.alpha]
 */
export function sumLayers({ header, tile, rank, down, across, lefts, rights, scheme, alpha }) {
  const { channels } = header;
  const peak = 2 ** header.depth - 1;
  const [height, width] = [roundUp(tile.height, 4), roundUp(tile.width, 4)];
  // A block's padding spills to the right and below, where the next blocks then overwrite it.
  const stride = width + 4;
  const planes = Array.from({ length: header.colours }, (_, channel) => {
    const plane = new Float32Array((height + 4) * stride);
    const count = channel ? Math.min(rank, scheme.chromaRank) : rank;
    for (const [row, y] of down.entries()) {
      for (const [column, x] of across.entries()) {
        const left = cutVectors(lefts[channel * across.length + column], height, count, y.start, y.length);
        const right = cutVectors(rights[channel * down.length + row], width, count, x.start, x.length);
        const at = y.start * stride + x.start;
        sumOuterProducts(left, right, count, left.length / count, right.length / count, plane, at, stride);
      }
    }
    return plane;
  });
  if (scheme.isYCbCr) ycbcrToRgb(planes);
  const pixels = new SAMPLE_ARRAYS[header.type](tile.height * tile.width * channels);
  for (const [channel, plane] of planes.entries()) {
    for (let y = 0, at = channel; y < tile.height; y++) {
      for (let x = 0; x < tile.width; x++, at += channels) pixels[at] = clip(plane[y * stride + x] + 0.5, 0, peak);
    }
  }
  if (alpha) readAlpha(alpha, pixels, tile, header);
  return pixels;
}

/** @param {Float32Array[]} planes Y, Cb and Cr, which become R, G and B */
function ycbcrToRgb([first, second, third]) {
  for (let i = 0; i < first.length; i++) {
    const [luma, red, blue] = [first[i], first[i] + 1.402 * third[i], first[i] + 1.772 * second[i]];
    first[i] = red;
    second[i] = (luma - 0.299 * red - 0.114 * blue) / 0.587;
    third[i] = blue;
  }
}

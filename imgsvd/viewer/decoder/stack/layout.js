// The stack layout: each frame is its mean and a weighted sum of its group's components.

/** @import { Header, Samples } from "../container.js" */
/** @import { Tile } from "../tiles.js" */
/** @import { CodedFile, FrameRequest } from "../frames.js" */
/** @import { Group, Mixing } from "./mixing.js" */
import { splitChunks } from "../bytes.js";
import { SAMPLE_ARRAYS } from "../container.js";
import { tooMuchWork } from "../errors.js";
import { MAX_PRODUCTS, roundUp } from "../product.js";
import { allTiles, inLanes, TILE_SIDE } from "../tiles.js";
import { readComponents } from "./components.js";
import { readMixing } from "./mixing.js";

/** @type {(file: CodedFile, request: FrameRequest) => Promise<Samples>} */
export async function decodeStackLayout({ header, sections, memo }, { frame, rank, runner }) {
  const { height, width, channels } = header;
  const [first, end] = frame === undefined ? [0, header.frames] : [frame, frame + 1];
  const frameSize = height * width * channels;
  if ((end - first) * frameSize * rank > MAX_PRODUCTS) throw tooMuchWork(`the whole stack at rank ${rank}`);
  const { mixing, streams } = await memo.get("mixing", 0, async () => {
    const mixing = await runner.run(readMixing, { header, payload: sections.M.slice() });
    const count = mixing.groups.reduce((sum, group) => sum + chunkCount(header, group), 0);
    return { mixing, streams: splitChunks(sections.C, count) };
  });

  /** @type {{ group: Group, tile: Tile, at: number }[]} the tiles that are needed, and where their chunks start */
  const pieces = [];
  let at = 0;
  for (const group of mixing.groups) {
    if (group.start < end && group.start + group.length > first) {
      const side = tileSide(header, group);
      for (const [n, tile] of allTiles(height, width, side, side).entries())
        pieces.push({ group, tile, at: at + n * group.count });
    }
    at += chunkCount(header, group);
  }

  const pixels = new SAMPLE_ARRAYS[header.type]((end - first) * frameSize);
  await inLanes(runner, pieces.length, async (index) => {
    const { group, tile, at } = pieces[index];
    const used = Math.min(rank, group.count);
    const padded = { height: roundUp(tile.height, 8), width: roundUp(tile.width, 8) };
    const filters = group.filterOf.map((number) => mixing.filters[number]);
    const input = { ...padded, step: mixing.step, lapped: mixing.lapped, guides: group.guides, filters };
    /** @param {number} count */
    const read = (count) => runner.run(readComponents, { ...input, chunks: streams.slice(at, at + count) });
    // Whoever asks for one frame will likely ask for another, or for another rank, so all the components are kept.
    const bytes = 4 * group.count * padded.height * padded.width;
    const images = await (frame === undefined ? read(used) : memo.get(`tile ${at}`, bytes, () => read(group.count)));
    const wanted = images.subarray(0, used * padded.height * padded.width);
    for (let f = Math.max(first, group.start); f < Math.min(end, group.start + group.length); f++) {
      mixFrame(header, mixing, group, f, wanted, tile, pixels.subarray((f - first) * frameSize));
    }
  });
  return pixels;
}

/** @type {(header: Header, group: Group) => number} */
function tileSide({ height, width }, { count }) {
  let side = TILE_SIDE;
  while (side > 8 && count * Math.min(side, roundUp(height, 8)) * Math.min(side, roundUp(width, 8)) > 2 ** 23)
    side /= 2;
  return side;
}

/** @type {(header: Header, group: Group) => number} */
function chunkCount(header, group) {
  const side = tileSide(header, group);
  return group.count * Math.ceil(header.height / side) * Math.ceil(header.width / side);
}

/**
 * Fill one tile of a frame's pixels.
 * @param {Header} header
 * @param {Mixing} mixing
 * @param {Group} group
 * @param {number} frame
 * @param {Float32Array} images
 * @param {Tile} tile
 * @param {Samples} pixels
 */
function mixFrame({ width, channels, type }, { unit, lowest, highest }, group, frame, images, tile, pixels) {
  const stride = roundUp(tile.width, 8);
  const area = stride * roundUp(tile.height, 8);
  const rows = group.length * channels;
  const sums = new Float64Array(tile.width);
  for (let channel = 0; channel < channels; channel++) {
    const row = (frame - group.start) * channels + channel;
    for (let y = 0; y < tile.height; y++) {
      sums.fill(group.vectors[row]);
      for (let from = y * stride, entry = row + rows; from < images.length; from += area, entry += rows) {
        const weight = group.vectors[entry];
        for (let x = 0; x < sums.length; x++) sums[x] += weight * images[from + x];
      }
      let to = ((tile.top + y) * width + tile.left) * channels + channel;
      for (let x = 0; x < sums.length; x++, to += channels) {
        const sample = Math.min(Math.max(unit * sums[x], lowest), highest);
        pixels[to] = type === "float32" ? sample : Math.round(sample);
      }
    }
  }
}

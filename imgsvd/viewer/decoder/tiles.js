// Tiles, and the running of a job for each.

/** @import { Samples } from "./container.js" */

/**
 * @typedef {{ top: number, left: number, height: number, width: number }} Tile
 *
 * @typedef {object} Runner does jobs, on this thread or in workers
 * @property {number} lanes how many jobs to keep going at once
 * @property {<In, Out>(job: (input: In) => Out, input: In, moved?: object[]) => Promise<Awaited<Out>>} run
 *   `moved` lists the parts of the input that are transferred, and so lost to the caller.
 */

export const TILE_SIDE = 512;

/** @type {Runner} */
export const ON_THIS_THREAD = { lanes: 1, run: (job, input) => Promise.resolve(job(input)) };

/**
 * @param {number} height
 * @param {number} width
 * @returns {Tile[]}
 */
export function allTiles(height, width, tall = TILE_SIDE, wide = TILE_SIDE) {
  const tiles = [];
  for (let top = 0; top < height; top += tall) {
    for (let left = 0; left < width; left += wide) {
      tiles.push({ top, left, height: Math.min(tall, height - top), width: Math.min(wide, width - left) });
    }
  }
  return tiles;
}

/**
 * Do `work` for each index below `count`, in order, with as many going at once as the runner has lanes.
 * @param {Runner} runner
 * @param {number} count
 * @param {(index: number) => Promise<unknown>} work
 */
export async function inLanes(runner, count, work) {
  let next = 0;
  async function lane() {
    try {
      while (next < count) await work(next++);
    } finally {
      next = count; // after an error, the other lanes stop too
    }
  }
  await Promise.all(Array.from({ length: runner.lanes }, lane));
}

/**
 * Copy a tile's pixels to their place in a picture.
 * @param {Samples} piece
 * @param {Tile} tile
 * @param {Samples} pixels
 * @param {{ width: number, channels: number }} shape the picture's
 */
export function paste(piece, tile, pixels, { width, channels }) {
  const row = tile.width * channels;
  for (let y = 0; y < tile.height; y++) {
    pixels.set(piece.subarray(y * row, (y + 1) * row), ((tile.top + y) * width + tile.left) * channels);
  }
}

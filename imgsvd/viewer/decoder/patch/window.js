// A tile's planes with a margin of their neighbours', which is all that unlapping and restoration look at.

/** @import { Tile } from "../tiles.js" */

/**
 * @typedef {object} TileWindow
 * @property {Tile} tile of the padded picture
 * @property {number} stride the length of a row of samples, margins included
 * @property {number} area the size of a plane, margins included
 * @property {Float32Array} samples plane, row, column
 * @property {Uint8Array} cells each cell's coarseness and borders, with a margin of one cell
 */

const MARGIN = 4;
export const COARSENESS_BITS = 15,
  TOP_BORDER = 16,
  LEFT_BORDER = 32;

/** @type {(tile: Tile, planes: number) => TileWindow} */
export function emptyWindow(tile, planes) {
  const stride = tile.width + 2 * MARGIN;
  const area = stride * (tile.height + 2 * MARGIN);
  const cells = new Uint8Array((tile.height / 8 + 2) * (tile.width / 8 + 2));
  return { tile, stride, area, samples: new Float32Array(planes * area), cells };
}

/** @type {(view: TileWindow, y: number, x: number) => number} where a sample of the tile's first plane is */
export const sampleAt = (view, y, x) => (y + MARGIN) * view.stride + x + MARGIN;

/** @type {(view: TileWindow, y: number, x: number) => number} where a cell of the tile is */
export const cellAt = (view, y, x) => (y + 1) * ((view.tile.width >> 3) + 2) + x + 1;

/** @type {(view: TileWindow, neighbour: TileWindow) => void} */
export function fillMargin(view, neighbour) {
  const down = neighbour.tile.top - view.tile.top,
    across = neighbour.tile.left - view.tile.left;
  const top = Math.max(down, -MARGIN),
    bottom = Math.min(down + neighbour.tile.height, view.tile.height + MARGIN);
  const left = Math.max(across, -MARGIN),
    right = Math.min(across + neighbour.tile.width, view.tile.width + MARGIN);
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x += 8) {
      view.cells[cellAt(view, y >> 3, x >> 3)] = neighbour.cells[cellAt(neighbour, (y - down) >> 3, (x - across) >> 3)];
    }
    let from = sampleAt(neighbour, y - down, -across);
    for (let to = sampleAt(view, y, 0); to < view.samples.length; to += view.area, from += neighbour.area) {
      for (let x = left; x < right; x++) view.samples[to + x] = neighbour.samples[from + x];
    }
  }
}

/**
 * Where the margin is outside the picture, repeat the samples at the edge.
 * @type {(view: TileWindow, picture: { height: number, width: number }) => void}
 */
export function repeatEdges({ tile, stride, area, samples }, picture) {
  for (let row = 0; row < samples.length; row += stride) {
    const end = row + stride - MARGIN;
    if (tile.left === 0) samples.fill(samples[row + MARGIN], row, row + MARGIN);
    if (tile.left + tile.width >= picture.width) samples.fill(samples[end - 1], end, end + MARGIN);
  }
  for (let plane = 0; plane < samples.length; plane += area) {
    const first = plane + MARGIN * stride,
      last = first + (tile.height - 1) * stride;
    for (let step = stride; step <= MARGIN * stride; step += stride) {
      if (tile.top === 0) samples.copyWithin(first - step, first, first + stride);
      if (tile.top + tile.height >= picture.height) samples.copyWithin(last + step, last, last + stride);
    }
  }
}

// The patch layout: every tile is rebuilt, and then finished once its neighbours' edges are known.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header, Samples } from "../container.js" */
/** @import { CodedFile, FrameRequest } from "../frames.js" */
/** @import { Tile } from "../tiles.js" */
/** @import { Settings } from "./settings.js" */
/** @import { TileWindow } from "./window.js" */
import { readAlpha } from "../alpha.js";
import { splitChunks } from "../bytes.js";
import { SAMPLE_ARRAYS } from "../container.js";
import { roundUp } from "../product.js";
import { allTiles, inLanes, paste, TILE_SIDE } from "../tiles.js";
import { unlapWindow } from "./lapping.js";
import { restoreBand } from "./restoration.js";
import { readRestoration, readSettings } from "./settings.js";
import { rebuildTile } from "./synthesis.js";
import { fillMargin, repeatEdges, sampleAt } from "./window.js";

/** @type {(file: CodedFile, request: FrameRequest) => Promise<Samples>} */
export async function decodePatchLayout({ header, sections }, { runner }) {
  const settings = readSettings(sections.S, header.colours);
  const weights = readRestoration(sections.R, header.colours);
  const bases = sections.B?.slice();
  const tiles = allTiles(header.height, header.width);
  const streams = splitChunks(sections.P, tiles.length);
  const alphas = sections.A && splitChunks(sections.A, tiles.length);
  const pixels = new SAMPLE_ARRAYS[header.type](header.height * header.width * header.channels);

  /** @type {Map<number, { view: TileWindow, missing: number }>} the tiles that still lack some of their margin */
  const waiting = new Map();

  await inLanes(runner, tiles.length, async (index) => {
    const tile = { ...tiles[index], height: roundUp(tiles[index].height, 8), width: roundUp(tiles[index].width, 8) };
    const view = await runner.run(rebuildTile, { bytes: streams[index], tile, settings, bases });
    const neighbours = neighboursOf(tiles, index, Math.ceil(header.width / TILE_SIDE));
    const arrived = { view, missing: neighbours.length };
    waiting.set(index, arrived);
    for (const neighbour of neighbours.map((other) => waiting.get(other))) {
      if (!neighbour) continue;
      fillMargin(view, neighbour.view);
      fillMargin(neighbour.view, view);
      arrived.missing--;
      neighbour.missing--;
    }
    const complete = [...waiting].filter(([, { missing }]) => missing === 0);
    await Promise.all(
      complete.map(async ([done, { view }]) => {
        waiting.delete(done);
        const input = { view, tile: tiles[done], header, settings, weights, alpha: alphas?.[done] };
        paste(await runner.run(finishTile, input, [view.samples]), tiles[done], pixels, header);
      }),
    );
  });
  return pixels;
}

/** @type {(tiles: Tile[], index: number, across: number) => number[]} the up to eight tiles round one */
function neighboursOf(tiles, index, across) {
  const column = index % across;
  const steps = [-1, 0, 1].filter((step) => column + step >= 0 && column + step < across);
  const around = steps.flatMap((step) => [index + step - across, index + step, index + step + across]);
  return around.filter((other) => other !== index && other in tiles);
}

/**
 * A tile's pixels.
 * @param {object} input
 * @param {TileWindow} input.view
 * @param {Tile} input.tile
 * @param {Header} input.header
 * @param {Settings} input.settings
 * @param {Float64Array} input.weights
 * @param {Bytes} [input.alpha]
 */
export function finishTile({ view, tile, header, settings, weights, alpha }) {
  if (settings.lapped) unlapWindow(view);
  repeatEdges(view, header);
  const { width } = view.tile;
  const band = new Float32Array(settings.planes * 4 * width);
  const pixels = new SAMPLE_ARRAYS[header.type](tile.height * tile.width * header.channels);
  for (let y = 0; y < tile.height; y++) {
    const row = pixels.subarray(y * tile.width * header.channels, (y + 1) * tile.width * header.channels);
    if (weights.length === 0) {
      mixColours(view.samples, sampleAt(view, y, 0), view.area, settings.colours, row, header);
      continue;
    }
    if (y % 4 === 0) restoreBand(view, y, settings.step, weights, band);
    mixColours(band, (y % 4) * width, 4 * width, settings.colours, row, header);
  }
  if (alpha) readAlpha(alpha, pixels, tile, header);
  return pixels;
}

/**
 * Fill a row of pixels from the planes that start at `first` and are `apart` from each other.
 * @param {Float32Array} planes
 * @param {number} first
 * @param {number} apart
 * @param {Float64Array} colours
 * @param {Samples} row
 * @param {Header} header
 */
function mixColours(planes, first, apart, colours, row, { channels, colours: count, depth }) {
  const peak = (1 << depth) - 1;
  const middle = (1 << (depth - 1)) + 0.5; // the fraction is dropped, so this rounds too
  if (count === 1) {
    for (let to = 0, at = first; to < row.length; to += channels, at++)
      row[to] = clipSample(middle + colours[0] * planes[at], peak);
    return;
  }
  const [ry, ru, rv, gy, gu, gv, by, bu, bv] = colours;
  for (let to = 0, at = first; to < row.length; to += channels, at++) {
    const y = planes[at],
      u = planes[at + apart],
      v = planes[at + 2 * apart];
    row[to] = clipSample(middle + ry * y + ru * u + rv * v, peak);
    row[to + 1] = clipSample(middle + gy * y + gu * u + gv * v, peak);
    row[to + 2] = clipSample(middle + by * y + bu * u + bv * v, peak);
  }
}

/** @type {(value: number, peak: number) => number} */
const clipSample = (value, peak) => (value >= 0 && value <= peak ? value | 0 : value > 0 ? peak : 0);

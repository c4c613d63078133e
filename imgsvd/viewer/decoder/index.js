// A decoder of .isvd files. docs/view.md says how to use it, and docs/format.md what it reads.

/** @import { Bytes } from "./bytes.js" */
/** @import { Picture } from "./png.js" */
/** @import { Runner } from "./tiles.js" */
import { readContainer, readMetadata } from "./container.js";
import { IsvdError } from "./errors.js";
import { decodeExactLayout, readBlock } from "./exact/layout.js";
import { Memo } from "./memo.js";
import { decodePatchLayout, finishTile } from "./patch/layout.js";
import { rebuildTile } from "./patch/synthesis.js";
import { encodePng } from "./png.js";
import { decodeRankLayout, readFactors, sumLayers } from "./rank.js";
import { inTrueColours, upright, withSquarePixels } from "./shown.js";
import { readComponents } from "./stack/components.js";
import { decodeStackLayout } from "./stack/layout.js";
import { mostComponents, readMixing } from "./stack/mixing.js";
import { ON_THIS_THREAD } from "./tiles.js";

/**
 * @typedef {object} Choice
 * @property {number} [rank] use only this many components
 * @property {number} [frame] give only this frame of a stack, counted from 1
 */

/** All that a runner may be asked to run. */
export const DECODING_JOBS = { rebuildTile, finishTile, readFactors, sumLayers, readBlock, readMixing, readComponents };

/** A checked file, which remembers what one decoding can lend to the next. */
export class IsvdFile {
  /** @param {ArrayBuffer | Bytes} bytes */
  constructor(bytes) {
    const plain = ArrayBuffer.isView(bytes)
      ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      : new Uint8Array(bytes);
    const { header, sections } = readContainer(plain);
    this.header = header;
    this.sections = sections;
    this.rank = header.layout === "stack" ? mostComponents(header, sections.M) : header.rank;
    this.memo = new Memo();
  }

  async describe() {
    const { layout, type, width, height, channels, frames } = this.header;
    const metadata = await readMetadata(this.sections);
    return { layout, type, width, height, channels, frames: Math.max(frames, 1), rank: this.rank, metadata };
  }

  /**
   * @param {Choice} choice
   * @param {Runner} runner
   */
  async pixels({ rank, frame }, runner) {
    const { header, sections, memo } = this;
    checkChoice("rank", rank, this.rank);
    checkChoice("frame", frame, Math.max(header.frames, 1));
    const index = frame && frame - 1;
    rank ??= this.rank;
    try {
      if (header.layout === "rank") return await decodeRankLayout(header, sections, rank, runner, memo);
      if (header.layout === "exact") return await decodeExactLayout(header, sections, index, runner, memo);
      if (header.layout === "stack") return await decodeStackLayout(header, sections, index, rank, runner, memo);
      return await decodePatchLayout(header, sections, runner);
    } catch (error) {
      throw error instanceof RangeError ? new IsvdError("there is not enough memory for it", { cause: error }) : error;
    }
  }
}

/** @type {(name: string, value: number | undefined, last: number) => void} */
function checkChoice(name, value, last) {
  if (value === undefined || (Number.isInteger(value) && value >= 1 && value <= last)) return;
  throw new IsvdError(
    last ? `the ${name} must be from 1 to ${last}, not ${value}` : `this file has no ${name} to choose`,
  );
}

/**
 * Check a file and say what it holds, without decoding its pixels.
 * @param {ArrayBuffer | Bytes} bytes
 */
export async function describe(bytes) {
  return new IsvdFile(bytes).describe();
}

/**
 * What `describe` gives, and the `pixels`: a typed array by frame, row, column and channel.
 * @param {ArrayBuffer | Bytes} bytes
 * @param {Choice} [choice]
 */
export async function decode(bytes, choice = {}) {
  const file = new IsvdFile(bytes);
  const facts = await file.describe();
  return { ...facts, frames: choice.frame ? 1 : facts.frames, pixels: await file.pixels(choice, ON_THIS_THREAD) };
}

/**
 * A picture, or the first frame of a stack, as the PNG that `imgsvd decompress` writes.
 * @param {Picture} decoded
 * @param {{ compress?: boolean }} [options]
 */
export async function toPng(decoded, options) {
  return encodePng(inTrueColours(upright(decoded)), options);
}

/**
 * Fetch a file and show it in an <img>.
 * @param {HTMLImageElement} image
 * @param {string | URL} address
 * @param {Choice} [choice]
 */
export async function show(image, address, choice = {}) {
  const response = await fetch(address);
  if (!response.ok) throw new IsvdError(`${address} could not be fetched (${response.status})`);
  const decoded = await decode(await response.arrayBuffer(), { frame: 1, ...choice });
  // Browsers ignore a PNG's resolution, and would squash a fax.
  const png = await encodePng(withSquarePixels(inTrueColours(upright(decoded))), { compress: false });
  if (image.src.startsWith("blob:")) URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(png);
  await image.decode();
}

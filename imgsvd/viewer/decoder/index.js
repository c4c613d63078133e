// A decoder of .isvd files. docs/view.md says how to use it, and docs/format.md what it reads.

/** @import { Bytes } from "./bytes.js" */
/** @import { Picture } from "./png.js" */
/** @import { Runner } from "./tiles.js" */
import { joinBands, pictureFrames } from "./bands.js";
import { readContainer, readMetadata } from "./container.js";
import { IsvdError } from "./errors.js";
import { readBlock } from "./exact/layout.js";
import { Frames } from "./frames.js";
import { finishTile } from "./patch/layout.js";
import { rebuildTile } from "./patch/synthesis.js";
import { encodePng } from "./png.js";
import { readFactors, sumLayers } from "./rank.js";
import { inTrueColours, upright, withSquarePixels } from "./shown.js";
import { readComponents } from "./stack/components.js";
import { findHoles, readNoData } from "./stack/holes.js";
import { readMixing } from "./stack/mixing.js";
import { ON_THIS_THREAD } from "./tiles.js";

/**
 * @typedef {object} Choice
 * @property {number} [rank] use only this many components
 * @property {number} [frame] give only this frame of a stack, or this picture, counted from 1
 */

/** All that a runner may be asked to run. */
export const DECODING_JOBS = { rebuildTile, finishTile, readFactors, sumLayers, readBlock, readMixing, readComponents };

/** A checked file, which keeps the results that a later decoding can reuse. */
export class IsvdFile extends Frames {
  /** @param {ArrayBuffer | Bytes} bytes */
  constructor(bytes) {
    const plain = ArrayBuffer.isView(bytes)
      ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      : new Uint8Array(bytes);
    super(readContainer(plain));
  }

  describe() {
    const { layout, type, width, height, channels, frames } = this.header;
    const facts = { layout, type, width, height, channels, frames: Math.max(frames, 1), rank: this.rank };
    return this.memo.get("facts", 0, async () => {
      const metadata = await readMetadata(this.sections);
      return { ...facts, pictures: pictureFrames({ ...facts, metadata }).length, metadata };
    });
  }

  /**
   * The `pixels` as they are stored and, if any is a hole, the `holes`, with an entry for each sample.
   * @param {Choice} choice
   * @param {Runner} runner
   * @returns {Promise<Pick<Picture, "pixels" | "holes">>}
   */
  async samples({ rank, frame }, runner) {
    const { header, sections, memo } = this;
    checkChoice("rank", rank, this.rank);
    checkChoice("frame", frame, Math.max(header.frames, 1));
    try {
      const { samples, labels } = await this.decode({ frame: frame && frame - 1, rank: rank ?? this.rank, runner });
      if (!header.frames) return { pixels: samples };
      const noData = await memo.get("no data", 0, () => readNoData(sections.o, header.type));
      return { pixels: samples, holes: findHoles(samples, labels, noData) };
    } catch (error) {
      throw error instanceof RangeError ? new IsvdError("there is not enough memory for it", { cause: error }) : error;
    }
  }

  /**
   * One picture, upright but with its samples as stored. Here `frame` counts pictures, as in `imgsvd decompress`.
   * @param {Choice} choice
   * @param {Runner} runner
   */
  async picture({ rank, frame = 1 }, runner) {
    const facts = await this.describe();
    checkChoice("frame", frame, facts.pictures);
    const own = pictureFrames(facts)[frame - 1];
    const bands = [];
    for (const index of own) bands.push(await this.samples({ rank, frame: index + 1 }, runner));
    return upright({ ...facts, frame: own[0] + 1, ...joinBands(bands, facts.channels) });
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
 * What `describe` gives, and the `pixels`: a typed array by frame, row, column and channel. With them come any `holes`.
 * @param {ArrayBuffer | Bytes} bytes
 * @param {Choice} [choice]
 */
export async function decode(bytes, choice = {}) {
  const file = new IsvdFile(bytes);
  const facts = await file.describe();
  const chosen = choice.frame ? { frame: choice.frame, frames: 1, pictures: 1 } : {};
  return { ...facts, ...chosen, ...(await file.samples(choice, ON_THIS_THREAD)) };
}

/**
 * A picture, or the first of a stack's, as the PNG that `imgsvd decompress` writes.
 * @param {Picture & { frames?: number }} decoded
 * @param {{ compress?: boolean }} [options]
 */
export async function toPng(decoded, options) {
  const { width, height, channels, pixels } = decoded;
  const size = width * height * channels;
  const [own] = pictureFrames({ frames: 1, ...decoded });
  const bands = own.map((frame) => ({ pixels: pixels.subarray(frame * size, (frame + 1) * size) }));
  return encodePng(inTrueColours(upright({ ...decoded, ...joinBands(bands, channels) })), options);
}

/** @type {WeakMap<HTMLImageElement, object>} the last call of `show` for each image */
const lastShowing = new WeakMap();

/**
 * Fetch a file and show it in an <img>. A later call for the same image takes over, and this one then ends quietly.
 * @param {HTMLImageElement} image
 * @param {string | URL} address
 * @param {{ rank?: number | string, frame?: number | string }} [choice] a slider's value is a string
 */
export async function show(image, address, choice = {}) {
  const call = {};
  lastShowing.set(image, call);
  const isLast = () => lastShowing.get(image) === call;
  const [rank, frame] = [choice.rank, choice.frame].map((value) => (typeof value === "string" ? Number(value) : value));
  const response = await fetch(address);
  if (!response.ok) throw new IsvdError(`${address} could not be fetched (${response.status})`);
  const bytes = await response.arrayBuffer();
  if (!isLast()) return;
  const picture = await new IsvdFile(bytes).picture({ rank, frame }, ON_THIS_THREAD);
  // Browsers ignore a PNG's resolution, and would squash a fax.
  const png = await encodePng(withSquarePixels(inTrueColours(picture)), { compress: false });
  if (!isLast()) return;
  if (image.src.startsWith("blob:")) URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(png);
  await image.decode().catch((error) => isLast() && Promise.reject(error));
}

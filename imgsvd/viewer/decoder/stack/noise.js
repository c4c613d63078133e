// The `noise` section: the curve, the blocks' means and the kept blocks of a stack that is compressed to the noise.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header, Samples } from "../container.js" */
/** @import { AnySamples } from "./types.js" */
import { inflate, splitChunks } from "../bytes.js";
import { damaged } from "../errors.js";
import { readLayer } from "./holes.js";
import { newSamples } from "./types.js";

const KEPT = 0;
const ZERO = 128;

/**
 * Gives a function that turns one frame's coded samples into the stack's own.
 * @param {Bytes} payload
 * @param {Header} header
 * @param {Awaited<ReturnType<typeof import("./scaling.js").readScaling>>} scaling
 * @param {(layer: ReturnType<typeof readLayer>) => Promise<AnySamples>} decodeLayer
 */
export async function readNoise(payload, { type, frames, height, width, channels }, scaling, decodeLayer) {
  const [packed, levelsFile, keptFile] = splitChunks(payload, 3);
  const size = 8 * (1 + frames * channels);
  const numbers = new Float64Array((await inflate(packed, "noise", size, size)).buffer, 0, size / 8);
  const [step, growths] = [numbers[0], numbers.subarray(1)];
  const isInRange = numbers.every((number) => number >= 0 && number < Infinity);
  if (!isInRange || scaling.scales.length !== growths.length) throw damaged("its noise is out of range");

  const [down, across] = [Math.ceil(height / 4), Math.ceil(width / 4)];
  const shapeOf = (/** @type {Header} */ own) => [own.frames, own.height, own.width, own.channels].join();
  const isGrid = (/** @type {Header} */ own) => shapeOf(own) === [frames, down, across, channels].join();
  const levels = /** @type {Uint8Array} */ (await decodeLayer(readLayer(levelsFile, "uint8", isGrid)));
  const blocks = down * across * channels;
  const rows = new Uint32Array(levels.length); // of the kept blocks
  let count = 0;
  for (let block = 0; block < blocks; block++) {
    for (let at = block; at < levels.length; at += blocks) if (levels[at] === KEPT) rows[at] = count++;
  }
  const holdsThem = (/** @type {Header} */ own) =>
    own.width === 16 && own.channels === 1 && own.frames * own.height >= count && own.frames * own.height <= count + 64;
  const kept = await decodeLayer(readLayer(keptFile, type, holdsThem));
  const ditherUnit = type.startsWith("float") ? 0 : 1 / 256;

  return (/** @type {Samples} */ coded, /** @type {number} */ frame, /** @type {boolean} */ isFullRank) => {
    const sampleAt = (/** @type {number} */ at) => {
      const [channel, x, y] = [at % channels, Math.floor(at / channels) % width, Math.floor(at / channels / width)];
      const plane = frame * channels + channel;
      const block = ((frame * down + (y >> 2)) * across + (x >> 2)) * channels + channel;
      if (isFullRank && levels[block] === KEPT) return kept[16 * rows[block] + 4 * (y & 3) + (x & 3)];
      const scaled = coded[at] * scaling.scales[plane];
      const bend = Math.max(scaled, 0) * (growths[plane] / 4);
      const value = scaled * (1 + bend) + scaling.offsets[plane];
      if (!isFullRank) return scaling.nearest(value);
      const mean = (levels[block] - ZERO) * step * (scaling.scales[plane] * (1 + 2 * bend));
      return scaling.nearest(value + mean + (((159 * frame + 146 * y + 193 * x) % 256) - 127.5) * ditherUnit);
    };
    const samples = newSamples(type, coded.length);
    for (let at = 0; at < coded.length; at++) samples[at] = sampleAt(at);
    return samples;
  };
}

// The `scaling` section: from the coded samples of a lossy stack to those of its own type and scale.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header, Samples } from "../container.js" */
import { inflate } from "../bytes.js";
import { SAMPLE_ARRAYS } from "../container.js";
import { damaged } from "../errors.js";
import { isBigInteger, newSamples, rounderOf, SAMPLE_TYPES } from "./types.js";

const MOST_SWAPS = 255;

/**
 * @param {Bytes} payload
 * @param {Header} header
 */
export async function readScaling(payload, { type, frames, channels }) {
  const bytes = await inflate(payload, "scaling", 8 * 4, 8 * (4 + 2 * MOST_SWAPS + 2 * frames * channels));
  const numbers = new Float64Array(bytes.buffer, 0, bytes.length >> 3);
  const [code, lowest, highest, swapCount] = numbers;
  const codedType = Object.keys(SAMPLE_ARRAYS)[code];
  const stated = numbers.subarray(4, 4 + 2 * swapCount);
  const planes = (numbers.length - 4) / 2 - swapCount;
  const [, least, most] = SAMPLE_TYPES[type];
  const fits = [
    bytes.length % 8 === 0 && numbers.every(Number.isFinite),
    Boolean(codedType) && lowest <= highest,
    Number.isInteger(swapCount) && swapCount >= 0 && swapCount <= MOST_SWAPS,
    planes === 1 || planes === frames * channels,
    [lowest, highest, ...stated].every((value) => least <= value && value <= most),
  ];
  if (fits.includes(false)) throw damaged("its scaling is out of range");
  const [offsets, scales] = [numbers.subarray(-2 * planes, -planes), numbers.subarray(-planes)];
  const round = rounderOf(type);
  const swaps = stated.map(round);
  const isBig = isBigInteger(type);

  /** The nearest valid sample. @param {number} value */
  function nearest(value) {
    let sample = round(value >= lowest ? Math.min(value, highest) : lowest);
    for (let swap = 0; swap < swaps.length; swap += 2) if (sample === swaps[swap]) sample = swaps[swap + 1];
    return isBig ? BigInt(sample) : sample;
  }

  return {
    codedType,
    offsets,
    scales,
    nearest,

    /**
     * @param {Samples} coded one frame's
     * @param {number} frame from 0
     */
    async restore(coded, frame) {
      const samples = newSamples(type, coded.length);
      for (let channel = 0; channel < channels; channel++) {
        const plane = planes > 1 ? frame * channels + channel : 0;
        for (let at = channel; at < coded.length; at += channels) {
          samples[at] = nearest(coded[at] * scales[plane] + offsets[plane]);
        }
      }
      return samples;
    },
  };
}

// The exact layout: blocks of levels, each of which stands for a sample value.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header, Samples } from "../container.js" */
/** @import { CodedFile, FrameRequest } from "../frames.js" */
/** @import { Tile } from "../tiles.js" */
import { Reader, splitChunks } from "../bytes.js";
import { SAMPLE_ARRAYS } from "../container.js";
import { damaged } from "../errors.js";
import { integerList } from "../range-decoder.js";
import { allTiles, inLanes, paste } from "../tiles.js";
import { Block } from "./block.js";

/** @typedef {ReturnType<typeof readExactSettings>} ExactSettings */

const LARGEST_FLOAT = (2 - 2 ** -23) * 2 ** 127;

/**
 * @param {Reader} reader
 * @param {Header} header
 */
function readExactSettings(reader, header) {
  const bound = reader.float(8);
  const [method, ...numbers] = integerList(reader.chunk(), 4 + 2 * header.channels);
  const [frames, height, width] = numbers;
  const [repeats, planar] = [method === 1, method === 2];
  const fits = [
    bound >= 0 && bound < Infinity,
    method === 0 || repeats || (planar && header.version >= 3),
    [Math.max(header.frames, 1), header.height, header.width].every((side, i) => numbers[i] >= 1 && numbers[i] <= side),
    frames * (height + 6) * (width + 6) * header.channels <= 2 ** 24,
  ];
  if (fits.includes(false)) throw damaged("its settings are out of range");
  const channels = Array.from({ length: header.channels }, (_, channel) => {
    const [top, tolerance] = numbers.slice(3 + 2 * channel);
    const mostBits = Math.min(header.depth, planar ? 16 : 26);
    const fits = top < 2 ** mostBits && tolerance >= 0 && tolerance <= Math.min(top, method ? 0 : 65535);
    if (!fits) throw damaged("its settings are out of range");
    return { top: top | 0, tolerance: tolerance | 0, values: readValues(reader.chunk(), top, header.type) };
  });
  return { repeats, planar, frames, height, width, channels };
}

/**
 * What each level stands for; or for floats, the origin and the spacing.
 * @type {(bytes: Bytes, top: number, type: string) => Float64Array}
 */
function readValues(bytes, top, type) {
  if (type === "float32") {
    const reader = new Reader(bytes);
    const [origin, spacing] = [reader.float(8), reader.float(8)];
    reader.finish();
    if (Math.abs(origin) < 2 ** 128 && spacing > 0 && spacing < 2 ** 130) return Float64Array.of(origin, spacing);
  } else {
    const values = integerList(bytes, top + 1);
    for (let i = 1, gap = 1; i <= top; i++) {
      gap += values[i];
      values[i] = values[i - 1] + gap;
    }
    const stored = new SAMPLE_ARRAYS[type](values.length);
    stored.set(values);
    if (values.every((value, i) => value === stored[i] && (i === 0 || value > values[i - 1]))) return values;
  }
  throw damaged("its levels are out of range");
}

/** @type {(file: CodedFile, request: FrameRequest) => Promise<Samples>} */
export async function decodeExactLayout({ header, sections, memo }, { frame, runner }) {
  const reader = new Reader(sections.X);
  const settings = readExactSettings(reader, header);
  const total = Math.max(header.frames, 1);
  const frameSize = header.height * header.width * header.channels;
  const perGroup = Math.ceil(header.height / settings.height) * Math.ceil(header.width / settings.width);
  const streams = splitChunks(reader.rest(), Math.ceil(total / settings.frames) * perGroup);
  if (streams.length > 1000 + (total * frameSize) / 1000) throw damaged("it has too many blocks");
  const tiles = allTiles(header.height, header.width, settings.height, settings.width);

  /** @type {(first: number, end: number) => Promise<Samples>} the frames from the start of a block up to `end` */
  async function readFrames(first, end) {
    const pixels = new SAMPLE_ARRAYS[header.type]((end - first) * frameSize);
    await inLanes(runner, Math.ceil((end - first) / settings.frames) * perGroup, async (index) => {
      const start = first + Math.floor(index / perGroup) * settings.frames;
      const tile = tiles[index % perGroup];
      const frames = Math.min(settings.frames, end - start);
      const isWhole = frames === Math.min(settings.frames, total - start);
      const bytes = streams[(first / settings.frames) * perGroup + index];
      const block = await runner.run(readBlock, { bytes, settings, type: header.type, tile, frames, isWhole });
      for (let f = 0; f < frames; f++) {
        const piece = block.subarray((f * block.length) / frames);
        paste(piece, tile, pixels.subarray((start - first + f) * frameSize), header);
      }
    });
    return pixels;
  }

  if (frame === undefined) return readFrames(0, total);
  const first = frame - (frame % settings.frames);
  if (frame === 0) return readFrames(0, 1); // what a page shows first, so it should not wait for the frames after it
  const end = Math.min(first + settings.frames, total);
  const bytes = ((end - first) * frameSize * header.depth) / 8;
  const group = await memo.get(`frames ${first}`, bytes, () => readFrames(first, end));
  return group.slice((frame - first) * frameSize, (frame - first + 1) * frameSize);
}

/**
 * The samples of a block's first frames.
 * @param {{ bytes: Bytes, settings: ExactSettings, type: string, tile: Tile, frames: number, isWhole: boolean }} input
 */
export function readBlock({ bytes, settings, type, tile: { height, width }, frames, isWhole }) {
  const block = new Block(bytes, settings, frames, height, width);
  for (let frame = 0; frame < frames; frame++) block.readFrame(frame);
  if (isWhole) block.decoder.stream.finish();

  const { levels, channels } = block;
  const samples = new SAMPLE_ARRAYS[type](frames * height * width * channels);
  for (const [channel, { values }] of settings.channels.entries()) {
    for (let row = 0, to = channel; row < frames * height; row++) {
      let at = block.rowStart(Math.floor(row / height), row % height) * channels + channel;
      for (let x = 0; x < width; x++, at += channels, to += channels) {
        if (type !== "float32") samples[to] = values[levels[at]];
        else samples[to] = Math.min(Math.max(values[0] + levels[at] * values[1], -LARGEST_FLOAT), LARGEST_FLOAT);
      }
    }
  }
  return samples;
}

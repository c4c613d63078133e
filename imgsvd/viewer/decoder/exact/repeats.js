// In drawings, a pixel or a span of them is often a copy of an earlier one.

/** @import { Block } from "./block.js" */
import { bitLength } from "../range-decoder.js";

// Where each table starts. Those for samples follow them.
const STILLNESS = 0;
const SPAN_ABOVE = STILLNESS + 256;
const AGREEMENT = SPAN_ABOVE + 4096;
const PATTERN = AGREEMENT + 256 * 5 * 2;
const HISTORY = PATTERN + 4096 * 2;
const STREAKS = HISTORY + 11 * 11 * 8 * 5;
const SHORT = STREAKS + 8 * 8 * 8 * 4;
const LONG = SHORT + 65536;
const COLOUR = LONG + 65536;
const COLOUR_MISS = COLOUR + 4 * 16 * 8 * 2;
export const REPEAT_ENTRIES = COLOUR_MISS + 4 * 16 * 16;

const RECALLED = 9;
const COPIED_SPAN = 10;

/** @type {(hash: number, value: number) => number} */
export const mixHash = (hash, value) => Math.imul(hash + value + 1, 0x2f0b4c47);

export class Repeats {
  /** @param {Block} block */
  constructor(block) {
    const { R } = block;
    this.block = block;
    this.keys = new Int32Array(block.levels.length / block.channels);
    this.outcomes = new Uint8Array(this.keys.length);
    this.still = new Uint8Array(Math.ceil(block.width / 16) + 2);
    // biome-ignore format: near and far
    this.neighbours = Int32Array.of(
      -1, -R, -R - 1, -R + 1, -2, -2 * R,
      -R - 2, -R + 2, -2 * R - 1, -2 * R + 1, -2 * R - 2, -2 * R + 2,
    );
    this.memory = new Int32Array(3 * 4 * 65536); // each entry's pixel, hash and streak
    this.colourLevels = new Int32Array(65536);
    this.colourStreaks = new Uint8Array(65536);
    this.distance = 0;
    this.run = 0;
    // About the current pixel.
    this.hashes = new Int32Array(5);
    this.proposals = new Int32Array(8);
    this.proposedKeys = new Int32Array(8);
    this.streaks = new Uint8Array(8);
    this.first = 0;
  }

  /** @type {(start: number, end: number, n: number) => boolean} whether span n is a copy of the one above */
  copySpan(start, end, n) {
    const { block, keys, still } = this;
    const { R, decoder } = block;
    if (still[n] === 0) return false;
    let hash = 0;
    for (let q = start; q < end; q++) hash = mixHash(hash, keys[q - R]);
    const sides = 4 * Math.min(still[n - 1], 3) + 2 * Math.min(still[n + 1], 1);
    decoder.entries[0] = STILLNESS + 16 * still[n] + sides + Number(keys[start - 1] === keys[start - R - 1]);
    decoder.entries[1] = SPAN_ABOVE + (hash >>> 20);
    if (!decoder.bit(2, 0)) return false;
    for (let q = start; q < end; q++) {
      block.copy(q - R, q);
      keys[q] = keys[q - R];
      this.outcomes[q] = COPIED_SPAN;
    }
    return true;
  }

  /** @type {(start: number, end: number, n: number) => void} */
  noteSpan(start, end, n) {
    const { levels, channels, R } = this.block;
    let at = start * channels;
    while (at < end * channels && levels[at] === levels[at - R * channels]) at++;
    this.still[n] = at === end * channels ? Math.min(this.still[n] + 1, 15) : 0;
  }

  /** @param {number} i */
  memoryAt(i) {
    return 3 * (((i - 1) << 16) + (this.hashes[i] >>> 16));
  }

  /** @type {(key: number) => number} a bit for each source that proposes this key */
  agreeing(key) {
    let bits = 0;
    for (let j = 0; j < 8; j++) if (this.proposedKeys[j] === key && this.proposals[j] > 0) bits |= 1 << j;
    return bits;
  }

  /** @param {number} p */
  propose(p) {
    const { keys, neighbours, hashes, memory, proposals, streaks } = this;
    const { R, F } = this.block;
    proposals[0] = this.distance > 0 ? p - this.distance : 0;
    streaks[0] = Math.min(bitLength(this.run), 7);
    for (let i = 4, n = 0, hash = 0; i >= 1; i--) {
      for (const end = i === 1 ? 12 : 10 - 2 * i; n < end; n++) hash = mixHash(hash, keys[p + neighbours[n]]);
      hashes[i] = hash;
      const at = this.memoryAt(i);
      const isKnown = memory[at + 1] === hash;
      proposals[i] = isKnown ? memory[at] : 0;
      streaks[i] = isKnown ? memory[at + 2] : 0;
    }
    proposals[5] = p - 1;
    proposals[6] = p - R;
    proposals[7] = p >= F ? p - F : p - R + 1;
    for (let i = 0; i < 8; i++) this.proposedKeys[i] = keys[proposals[i]];
  }

  /**
   * Whether the pixel is a copy. If not, `first` is the first proposal that was turned down.
   * @param {number} p
   */
  repeat(p) {
    const { block, keys, outcomes, neighbours, hashes, proposals, streaks } = this;
    const { entries } = block.decoder;
    this.propose(p);
    this.first = 0;
    let known = 0;
    let repeated = 0;
    for (let n = 0; n < 4; n++) {
      if (proposals[n + 1] > 0) known++;
      if (outcomes[p + neighbours[n]] > 0) repeated++;
    }
    for (let i = 0, tried = 0; i < 8; i++) {
      if (proposals[i] === 0 || tried & (1 << i)) continue;
      const key = this.proposedKeys[i];
      const agreeing = this.agreeing(key);
      tried |= agreeing;
      if (repeated === 0 && (agreeing & 0b110) === 0) continue;
      let alike = 0;
      for (let n = 0; n < 12; n++) alike = 2 * alike + (keys[p + neighbours[n]] === key ? 1 : 0);
      const again = this.first > 0 ? 1 : 0;
      const longest = streaks[agreeing & 0b10 ? 1 : agreeing & 0b100 ? 2 : 3];
      this.first ||= proposals[i];
      entries[0] = AGREEMENT + (agreeing * 5 + known) * 2 + again;
      entries[1] = PATTERN + alike * 2 + again;
      entries[2] = HISTORY + ((outcomes[p - 1] * 11 + outcomes[p - block.R]) * 8 + i) * 5 + repeated;
      entries[3] = STREAKS + ((streaks[i] * 8 + longest) * 8 + i) * 4 + ((agreeing >> 1) & 3);
      entries[4] = SHORT + (mixHash(hashes[4] + again, key) >>> 16);
      entries[5] = LONG + (mixHash(hashes[2] + again, key) >>> 16);
      if (block.decoder.bit(6, 0)) {
        block.copy(proposals[i], p);
        return true;
      }
    }
    return false;
  }

  /** @type {(p: number, recalled: boolean) => void} */
  remember(p, recalled) {
    const { levels, channels } = this.block;
    const { memory, proposals } = this;
    let key = 0;
    for (let c = 0; c < channels; c++) key = mixHash(key, levels[p * channels + c]);
    const agreeing = this.agreeing(key);
    const outcome = agreeing ? bitLength(agreeing & -agreeing) : recalled ? RECALLED : 0;
    this.keys[p] = key;
    this.outcomes[p] = outcome;
    this.run = outcome === 1 ? this.run + 1 : 0;
    if (outcome >= 2 && outcome <= 4) this.distance = p - proposals[outcome - 1];
    for (let i = 1; i <= 4; i++) {
      const at = this.memoryAt(i);
      memory[at] = p;
      memory[at + 1] = this.hashes[i];
      memory[at + 2] = proposals[i] === 0 || agreeing & (1 << i) ? Math.min(this.streaks[i] + 1, 7) : 0;
    }
  }

  /**
   * The level that last followed the same first channels, if it does so again; otherwise −1.
   * @type {(hash: number, c: number, centre: number, expected: number, refused: number) => number}
   */
  recall(hash, c, centre, expected, refused) {
    const { decoder } = this.block;
    const level = this.colourLevels[hash >>> 16] - 1;
    if (level < 0) return -1;
    const context = 16 * c + Math.min(bitLength(Math.abs(level - centre)), 15);
    decoder.entries[0] = COLOUR + (context * 8 + this.colourStreaks[hash >>> 16]) * 2 + Number(level === refused);
    decoder.entries[1] = COLOUR_MISS + context * 16 + Math.min(bitLength(expected), 15);
    return decoder.bit(2, 0) ? level : -1;
  }

  /** @type {(hash: number, level: number) => void} */
  noteColour(hash, level) {
    const at = hash >>> 16;
    this.colourStreaks[at] = this.colourLevels[at] === level + 1 ? Math.min(this.colourStreaks[at] + 1, 7) : 0;
    this.colourLevels[at] = level + 1;
  }
}

// A file's frames, of which a picture has one. A stack's are decoded as one of the four coded types, turned into their
// own, and have their holes put back.

/** @import { Header, Samples, Sections } from "./container.js" */
/** @import { AnySamples } from "./stack/types.js" */
/** @import { Runner } from "./tiles.js" */
import { decodeExactLayout } from "./exact/layout.js";
import { decodePatchLayout } from "./patch/layout.js";
import { decodeRankLayout } from "./rank.js";
import { putBack, readHoleFiles, repeatToFill } from "./stack/holes.js";
import { decodeStackLayout } from "./stack/layout.js";
import { mostComponents } from "./stack/mixing.js";
import { readNoise } from "./stack/noise.js";
import { readScaling } from "./stack/scaling.js";
import { copySamples, newSamples } from "./stack/types.js";
import { readBins } from "./stack/values.js";

/**
 * @typedef {object} FrameRequest what a layout is asked to decode
 * @property {number} [frame] from 0, or none for all
 * @property {number} rank
 * @property {Runner} runner
 *
 * @typedef {{ header: Header, sections: Sections, memo: Memo }} CodedFile its header has the coded type
 */

const MEMO_BYTES = 256_000_000;

/** @type {Record<string, (file: CodedFile, request: FrameRequest) => Promise<Samples>>} */
const LAYOUTS = {
  patch: decodePatchLayout,
  rank: decodeRankLayout,
  exact: decodeExactLayout,
  stack: decodeStackLayout,
};

export class Frames {
  /** @param {{ header: Header, sections: Sections }} file */
  constructor({ header, sections }) {
    this.header = header;
    this.sections = sections;
    this.rank = header.layout === "stack" ? mostComponents(header, sections.M) : header.rank;
    this.memo = new Memo();
    /** @type {Frames[]} the labels and the kept samples, which are stacks too */
    this.layers = sections.H ? readHoleFiles(sections.H, header, "T" in sections).map((file) => new Frames(file)) : [];
  }

  /**
   * The samples, and their labels if the file has a `holes` section.
   * @param {FrameRequest} request
   */
  async decode(request) {
    const { frame, runner } = request;
    const samples = await this.restored(request);
    /** @type {AnySamples[]} */
    const layers = [];
    for (const [index, layer] of this.layers.entries()) {
      const decodeLayer = async () => {
        const own = await layer.restored({ frame: layer.header.frames > 1 ? frame : undefined, rank: 0, runner });
        if (own.length === samples.length) return own;
        return repeatToFill(own, layer.header, this.header, newSamples(layer.header.type, samples.length));
      };
      const servesEveryFrame = frame !== undefined && layer.header.frames === 1;
      layers.push(
        await (servesEveryFrame ? this.memo.get(`layer ${index}`, samples.byteLength, decodeLayer) : decodeLayer()),
      );
    }
    const [labels, kept] = layers;
    if (kept) putBack(kept, labels, samples);
    return { samples, labels };
  }

  /**
   * @param {FrameRequest} request
   * @returns {Promise<AnySamples>}
   */
  async restored(request) {
    const { header, sections, memo } = this;
    const { frame, rank, runner } = request;
    if (!sections.V && !sections.T) return LAYOUTS[header.layout](this, request);
    const { codedType, restore } = await memo.get("types", 0, async () => {
      if (sections.V) return readBins(sections.V, header);
      const scaling = await readScaling(sections.T, header);
      if (!sections.N) return scaling;
      const restore = await readNoise(sections.N, header, scaling, (file) =>
        new Frames(file).restored({ rank: 0, runner }),
      );
      return { codedType: scaling.codedType, restore };
    });
    const isFullRank = header.layout === "stack" && rank === this.rank;
    const depth = Number(codedType.replace(/\D/g, ""));
    const coded = await LAYOUTS[header.layout]({ ...this, header: { ...header, type: codedType, depth } }, request);
    if (frame !== undefined) return restore(coded, frame, isFullRank);
    const samples = newSamples(header.type, coded.length);
    const size = coded.length / header.frames;
    for (let f = 0; f < header.frames; f++) {
      copySamples(await restore(coded.subarray(f * size, (f + 1) * size), f, isFullRank), samples, f * size);
    }
    return samples;
  }
}

/** What one decoding of a file keeps for the next, so that a slider need not start afresh at each step. */
class Memo {
  /** @type {Map<string, { value: unknown, bytes: number }>} the least recently used first */
  kept = new Map();

  /**
   * @template Value
   * @param {string} key
   * @param {number} bytes about how large the value is
   * @param {() => Promise<Value>} make
   */
  async get(key, bytes, make) {
    const item = this.kept.get(key) ?? { value: await make(), bytes };
    this.kept.delete(key);
    let total = bytes;
    for (const [other, { bytes }] of [...this.kept].reverse()) {
      total += bytes;
      if (total > MEMO_BYTES) this.kept.delete(other);
    }
    this.kept.set(key, item);
    return /** @type {Value} */ (item.value);
  }
}

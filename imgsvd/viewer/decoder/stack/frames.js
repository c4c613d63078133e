// A stack's frames: decoded as one of the four coded types, turned into their own, and with their holes put back.

/** @import { Header, Samples, Sections } from "../container.js" */
/** @import { Runner } from "../tiles.js" */
/** @import { AnySamples } from "./types.js" */
import { decodeExactLayout } from "../exact/layout.js";
import { Memo } from "../memo.js";
import { putBack, readHoleFiles, repeatToFill } from "./holes.js";
import { decodeStackLayout } from "./layout.js";
import { mostComponents } from "./mixing.js";
import { readNoise } from "./noise.js";
import { readScaling } from "./scaling.js";
import { copySamples, newSamples } from "./types.js";
import { readBins } from "./values.js";

export class Frames {
  /** @param {{ header: Header, sections: Sections }} file */
  constructor({ header, sections }) {
    this.header = header;
    this.sections = sections;
    this.memo = new Memo();
    /** @type {Frames[]} the labels and the kept samples, which are stacks too */
    this.layers = sections.H ? readHoleFiles(sections.H, header, "T" in sections).map((file) => new Frames(file)) : [];
  }

  /**
   * The samples, and their labels if the file has a `holes` section.
   * @param {number | undefined} frame from 0, or none for all
   * @param {number} rank
   * @param {Runner} runner
   */
  async decode(frame, rank, runner) {
    const samples = await this.restored(frame, rank, runner);
    /** @type {AnySamples[]} */
    const layers = [];
    for (const [index, layer] of this.layers.entries()) {
      const decodeLayer = async () => {
        const own = await layer.restored(layer.header.frames > 1 ? frame : undefined, 0, runner);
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
   * @param {number | undefined} frame
   * @param {number} rank
   * @param {Runner} runner
   * @returns {Promise<AnySamples>}
   */
  async restored(frame, rank, runner) {
    const { header, sections, memo } = this;
    if (!sections.V && !sections.T) return this.coded(header, frame, rank, runner);
    const { codedType, restore } = await memo.get("types", 0, async () => {
      if (sections.V) return readBins(sections.V, header);
      const scaling = await readScaling(sections.T, header);
      if (!sections.N) return scaling;
      const restore = await readNoise(sections.N, header, scaling, (file) =>
        new Frames(file).restored(undefined, 0, runner),
      );
      return { codedType: scaling.codedType, restore };
    });
    const isFullRank = header.layout === "stack" && rank === mostComponents(header, sections.M);
    const depth = Number(codedType.replace(/\D/g, ""));
    const coded = await this.coded({ ...header, type: codedType, depth }, frame, rank, runner);
    if (frame !== undefined) return restore(coded, frame, isFullRank);
    const samples = newSamples(header.type, coded.length);
    const size = coded.length / header.frames;
    for (let f = 0; f < header.frames; f++) {
      copySamples(await restore(coded.subarray(f * size, (f + 1) * size), f, isFullRank), samples, f * size);
    }
    return samples;
  }

  /**
   * @param {Header} header with the coded type
   * @param {number | undefined} frame
   * @param {number} rank
   * @param {Runner} runner
   * @returns {Promise<Samples>}
   */
  coded(header, frame, rank, runner) {
    if (header.layout === "exact") return decodeExactLayout(header, this.sections, frame, runner, this.memo);
    return decodeStackLayout(header, this.sections, frame, rank, runner, this.memo);
  }
}

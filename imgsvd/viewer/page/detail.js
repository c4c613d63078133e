// One file, large: its sliders, what it is, and saving it.

/** @import { Choice } from "../decoder/index.js" */
/** @import { Runner } from "../decoder/tiles.js" */
/** @import { Entry } from "./entries.js" */
/** @import { Showing } from "./present.js" */
/** @import { Point } from "./stage.js" */
/** @import { WorkerPool } from "./workers.js" */
import { evenScale, Slider } from "../../web/controls.js";
import { byId, html, setText } from "../../web/dom.js";
import { formatBytes, formatCount } from "../../web/numbers.js";
import { IsvdFile } from "../decoder/index.js";
import { isUnsigned } from "./contrast.js";
import { ContrastControls, shortened } from "./contrast-controls.js";
import { sentence } from "./entries.js";
import { makeBitmap, makePng, pixelAspect } from "./present.js";
import { Stage } from "./stage.js";

/**
 * @typedef {object} Opened
 * @property {Entry} entry
 * @property {IsvdFile} file
 * @property {Awaited<ReturnType<IsvdFile["describe"]>>} facts
 * @property {Runner} runner
 * @property {Choice} choice what the sliders ask for
 * @property {Showing & { choice: Choice }} [shown]
 * @property {boolean} stale whether a control has changed since the picture was last made
 * @property {boolean} busy
 */

const CHANNEL_NAMES = ["gray", "gray and alpha", "colour", "colour and alpha"];

export class Detail {
  /**
   * @param {WorkerPool} pool
   * @param {(step: number) => void} onSwipe
   */
  constructor(pool, onSwipe) {
    this.pool = pool;
    this.controller = new AbortController();
    /** @type {Opened | null} */
    this.opened = null;
    this.contrast = new ContrastControls(() => this.refresh());
    this.stage = new Stage(/** @type {HTMLCanvasElement} */ (byId("picture")), {
      onZoom: (zoom) => setText("zoom", `${Math.round(100 * zoom)}%`),
      onPoint: (pixel) => this.showReading(pixel),
      onSwipe,
    });
    byId("save-png").addEventListener("click", () => this.attempt(() => this.savePng()));
    byId("save-isvd").addEventListener("click", () => this.attempt(() => this.saveIsvd()));
  }

  close() {
    this.controller.abort();
    this.controller = new AbortController();
    this.opened = null;
    this.stage.clear();
    for (const id of ["sliders", "facts", "reading"]) byId(id).replaceChildren();
    byId("contrast").hidden = true;
    byId("save-png").ariaDisabled = byId("save-isvd").ariaDisabled = "true";
  }

  /** @param {Entry} entry */
  open(entry) {
    this.close();
    const { signal } = this.controller;
    byId("picture").ariaLabel = entry.name;
    setStatus("Decoding…", true);
    this.attempt(async () => {
      const file = new IsvdFile(await entry.read());
      const facts = await file.describe();
      signal.throwIfAborted();
      const choice = { frame: 1, rank: facts.rank || undefined };
      const opened = { entry, file, facts, runner: this.pool.runner(signal), choice, stale: false, busy: false };
      this.opened = opened;
      byId("save-isvd").ariaDisabled = "false";
      this.refresh(); // first, so that the workers are busy while the browser loads its number formats
      showFacts(opened);
      this.addSliders(opened);
    });
  }

  /**
   * Do some work, and show its error unless the reader has moved on.
   * @param {() => Promise<void>} work
   */
  async attempt(work) {
    const { signal } = this.controller;
    try {
      await work();
    } catch (error) {
      if (!signal.aborted) setStatus(sentence(error), false);
    }
  }

  /** @param {Opened} opened */
  addSliders(opened) {
    const { frames, rank, layout } = opened.facts;
    const sliders = [
      { key: /** @type {const} */ ("frame"), name: "Frame", symbol: "", last: frames, scale: evenScale },
      { key: /** @type {const} */ ("rank"), last: rank, ...(layout === "stack" && { name: "Components", symbol: "" }) },
    ];
    for (const { key, ...options } of sliders.filter(({ last }) => last > 1)) {
      const element = byId("sliders").appendChild(html("div", { id: `${key}-slider` }));
      const onChange = (/** @type {number} */ value) => {
        if (value === opened.choice[key]) return;
        opened.choice = { ...opened.choice, [key]: value };
        this.refresh();
      };
      new Slider(element, { ...options, first: 1, onChange }).show(opened.choice[key] ?? 1);
    }
  }

  /** Bring the picture up to date. Changes that come meanwhile are taken together afterwards. */
  async refresh() {
    const { opened } = this;
    if (!opened) return;
    opened.stale = true;
    if (opened.busy) return;
    opened.busy = true;
    await this.attempt(async () => {
      while (opened.stale) {
        opened.stale = false;
        setStatus("Decoding…", true);
        await this.render(opened);
        setStatus("", false);
      }
    });
    opened.busy = false;
  }

  /** @param {Opened} opened */
  async render(opened) {
    const { file, facts, runner, choice, shown } = opened;
    const picture = choice === shown?.choice ? shown.picture : { ...facts, pixels: await file.pixels(choice, runner) };
    if (opened !== this.opened) throw new DOMException("another file is open", "AbortError");
    if (!shown) this.contrast.start(picture, file.header.frames > 0);
    const levels = this.contrast.levels(picture);
    const hasAlpha = picture.channels % 2 === 0;
    this.stage.show(await runner.run(makeBitmap, { picture, levels }), pixelAspect(picture), hasAlpha);
    opened.shown = { picture, levels, choice };
    byId("save-png").ariaDisabled = "false";
    this.showReading(null);
  }

  /**
   * The frame's name, and the samples under the pointer.
   * @param {Point | null} pixel
   */
  showReading(pixel) {
    if (!this.opened?.shown) return;
    const { width, channels, pixels } = this.opened.shown.picture;
    const parts = [frameName(this.opened)];
    if (pixel) {
      const at = (pixel.y * width + pixel.x) * channels;
      parts.push(
        `row ${pixel.y}, column ${pixel.x}: ${Array.from(pixels.subarray(at, at + channels), shortened).join(", ")}`,
      );
    }
    setText("reading", parts.filter(Boolean).join(" · "));
  }

  async savePng() {
    if (!this.opened?.shown) return;
    const { entry, facts, shown } = this.opened;
    const { picture, levels, choice } = shown;
    const frame = facts.frames > 1 ? `-frame-${choice.frame}` : "";
    const rank = choice.rank && choice.rank < facts.rank ? `-rank-${choice.rank}` : "";
    // The reader may turn to another picture meanwhile, which must not cancel this.
    const runner = this.pool.runner(new AbortController().signal);
    const png = await runner.run(makePng, { picture, levels: isUnsigned(picture) ? undefined : levels });
    download(png, `${stem(entry)}${frame}${rank}.png`);
  }

  async saveIsvd() {
    const entry = this.opened?.entry;
    if (entry) download(new Blob([await entry.read()], { type: "application/octet-stream" }), `${stem(entry)}.isvd`);
  }
}

/** @type {(text: string, busy: boolean) => void} */
function setStatus(text, busy) {
  setText("status", text);
  byId("stage").ariaBusy = String(busy);
}

/** @param {Opened} opened */
function showFacts({ entry, facts }) {
  const { width, height, frames, channels, type, metadata } = facts;
  const samples = `${{ uint8: "8-bit", uint16: "16-bit" }[type] ?? type} ${CHANNEL_NAMES[channels - 1]}`;
  const parts = [frames > 1 && `${formatCount(frames)} frames`, `${width} × ${height}`, samples];
  setText("facts", [...parts, metadata.icc && "colour profile", formatBytes(entry.size)].filter(Boolean).join(" · "));
}

/** @param {Opened} opened */
function frameName({ facts, shown }) {
  const names = facts.metadata.origin?.names;
  const name = Array.isArray(names) && names[(shown?.choice.frame ?? 1) - 1];
  return typeof name === "string" ? name : "";
}

/** @param {Entry} entry */
const stem = ({ name }) => name.slice(name.lastIndexOf("/") + 1).replace(/\.isvd$/i, "");

/** @type {(blob: Blob, name: string) => void} */
function download(blob, name) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// One file, large: its sliders, what it is, and saving it.

/** @import { Choice } from "../decoder/index.js" */
/** @import { Picture } from "../decoder/png.js" */
/** @import { Runner } from "../decoder/tiles.js" */
/** @import { Entry } from "./entries.js" */
/** @import { Point } from "./stage.js" */
/** @import { WorkerPool } from "./workers.js" */
import { evenScale, Slider } from "../../web/controls.js";
import { byId, html, nameElement, setText } from "../../web/dom.js";
import { formatBytes, formatCount, formatFloat } from "../../web/numbers.js";
import { pictureFrames, sliceName } from "../decoder/bands.js";
import { IsvdFile } from "../decoder/index.js";
import { inTrueColours, isUnsigned, pageLook, storedPlace } from "../decoder/shown.js";
import { MASKED } from "../decoder/stack/holes.js";
import { initialContrast } from "./contrast.js";
import { ContrastControls } from "./contrast-controls.js";
import { sentence } from "./entries.js";
import { forCanvas, makePng } from "./present.js";
import { Stage } from "./stage.js";

/**
 * @typedef {Awaited<ReturnType<IsvdFile["describe"]>>} Facts
 *
 * @typedef {object} Frame
 * @property {Choice} choice
 * @property {Picture} stored upright, with the file's own samples
 * @property {Picture} picture in the colours that those stand for
 *
 * @typedef {object} Opened
 * @property {Entry} entry
 * @property {IsvdFile} file
 * @property {Facts} facts
 * @property {Runner} runner
 * @property {Choice} choice what the sliders ask for
 * @property {Frame} [shown]
 * @property {boolean} isLikeLast whether it has the shape of the file that was shown before it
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
    this.last = { shape: "", frame: 1 }; // what a file of the same shape takes over
    this.contrast = new ContrastControls(() => this.refresh());
    this.stage = new Stage((pixel) => this.showReading(pixel), onSwipe);
    this.saveOnClick(byId("save-png"), (opened) => this.savePng(opened, false));
    this.saveOnClick(byId("save-seen"), (opened) => this.savePng(opened, true));
    this.saveOnClick(byId("save-isvd"), saveIsvd);
  }

  close() {
    const { opened } = this;
    if (opened?.shown) this.last = { shape: shapeOf(opened.facts), frame: opened.choice.frame ?? 1 };
    this.controller.abort();
    this.controller = new AbortController();
    this.opened = null;
    this.stage.setBitmap(null);
    for (const id of ["sliders", "facts", "reading", "frame-name"]) byId(id).replaceChildren();
    byId("contrast").hidden = true;
    byId("save-png").ariaDisabled = byId("save-isvd").ariaDisabled = "true";
  }

  /** Close the file, and let the next one start with its own frame, zoom and contrast. */
  closeAndReset() {
    this.close();
    this.last.shape = this.stage.shape = "";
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
      const isLikeLast = shapeOf(facts) === this.last.shape;
      const choice = { frame: isLikeLast ? this.last.frame : 1, rank: facts.rank || undefined };
      const runner = this.pool.runner(signal);
      const opened = { entry, file, facts, runner, choice, isLikeLast, stale: false, busy: false };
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
    const { pictures, rank, layout } = opened.facts;
    const sliders = [
      { key: /** @type {const} */ ("frame"), name: "Frame", symbol: "", last: pictures, scale: evenScale },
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
    const { signal } = this.controller;
    const frame = await decodeFrame(opened, opened.choice, opened.runner);
    signal.throwIfAborted();
    const { picture } = frame;
    if (!opened.shown) this.contrast.start(picture, initialContrast(picture, opened.file), opened.isLikeLast);
    const levels = this.contrast.setting()(picture);
    this.contrast.show(picture, levels);
    const shown = await forCanvas({ picture, levels }, opened.runner);
    signal.throwIfAborted();
    opened.shown = frame;
    showFrameName(opened.facts, picture);
    this.stage.show(shown);
    byId("save-png").ariaDisabled = "false";
  }

  /** @param {Point | null} pixel */
  showReading(pixel) {
    if (!pixel || !this.opened?.shown) return setText("reading", "");
    const { stored, picture } = this.opened.shown;
    const at = pixel.y * stored.width + pixel.x;
    const isFloat32 = stored.pixels instanceof Float32Array;
    /** @param {number | bigint} sample */
    const format = (sample) =>
      stored.type?.startsWith("float") ? formatFloat(Number(sample), isFloat32) : String(sample);
    const [samples, colour] = [stored, picture].map(({ channels, pixels }) =>
      [...pixels.subarray(at * channels, (at + 1) * channels)].map(format).join(", "),
    );
    const hole = stored.holes?.[at];
    const meaning = hole ? (hole === MASKED ? "masked" : "no data") : colour;
    const code = meaning === samples ? "" : ` (stored as ${samples})`;
    const { orientation } = pageLook(stored);
    const { row, column } = storedPlace(orientation, stored.width, stored.height, pixel.y, pixel.x);
    setText("reading", `${orientation === 1 ? "" : "stored "}row ${row}, column ${column}: ${meaning}${code}`);
  }

  /**
   * While a button is saving, it says so and takes no more clicks.
   * @param {HTMLElement} button
   * @param {(opened: Opened) => Promise<void>} save
   */
  saveOnClick(button, save) {
    const label = button.textContent;
    button.addEventListener("click", async (event) => {
      const { opened } = this;
      const isDoubleClick = event.detail > 1;
      if (!opened || isDoubleClick || button.ariaDisabled === "true" || button.ariaBusy === "true") return;
      Object.assign(button, { textContent: "Saving…", ariaBusy: "true" });
      await this.attempt(() => save(opened));
      Object.assign(button, { textContent: label, ariaBusy: "false" });
    });
  }

  /**
   * Save what the controls ask for now, which may not be on the screen yet.
   * @param {Opened} opened
   * @param {boolean} asSeen whether to stretch samples that a PNG could hold as they are
   */
  async savePng(opened, asSeen) {
    const { entry, facts, choice } = opened;
    const levelsOf = this.contrast.setting();
    // The reader may turn to another picture meanwhile, which must not cancel this.
    const runner = this.pool.runner(new AbortController().signal);
    const { picture } = await decodeFrame(opened, choice, runner);
    const levels = asSeen || !isUnsigned(picture) ? levelsOf(picture) : undefined;
    const png = await runner.run(makePng, { picture, levels });
    const frame = facts.pictures > 1 ? `-frame-${choice.frame}` : "";
    const rank = choice.rank && choice.rank < facts.rank ? `-rank-${choice.rank}` : "";
    download(png, `${stem(entry)}${frame}${rank}${asSeen && levels ? "-stretched" : ""}.png`);
  }
}

/** @param {Opened} opened */
async function saveIsvd({ entry }) {
  download(new Blob([await entry.read()], { type: "application/octet-stream" }), `${stem(entry)}.isvd`);
}

/** @type {(opened: Opened, choice: Choice, runner: Runner) => Promise<Frame>} */
async function decodeFrame({ file, shown }, choice, runner) {
  if (choice === shown?.choice) return shown;
  const stored = await file.picture(choice, runner);
  return { choice, stored, picture: inTrueColours(stored) };
}

/** @param {Facts} facts */
const shapeOf = ({ pictures, height, width, channels, type }) => [pictures, height, width, channels, type].join();

/** @type {(text: string, busy: boolean) => void} */
function setStatus(text, busy) {
  setText("status", text);
  byId("stage").ariaBusy = String(busy);
}

/** @param {Opened} opened */
function showFacts({ entry, facts }) {
  const { width, height, pictures, type, metadata } = facts;
  const channels = facts.channels * pictureFrames(facts)[0].length;
  const { orientation, hasPalette } = pageLook(facts);
  const depth = { uint8: "8-bit", uint16: "16-bit" }[type] ?? type;
  const parts = [
    pictures > 1 && `${formatCount(pictures)} frames`,
    orientation < 5 ? `${width} × ${height}` : `${height} × ${width}`,
    `${depth} ${hasPalette ? "with a palette" : CHANNEL_NAMES[channels - 1]}`,
    metadata.icc && "colour profile",
    formatBytes(entry.size),
  ];
  setText("facts", parts.filter(Boolean).join(" · "));
}

/** @type {(facts: Facts, picture: Picture) => void} */
function showFrameName(facts, { frame = 1 }) {
  const names = facts.metadata.origin?.names;
  const parts = [Array.isArray(names) && names[frame - 1], sliceName(facts, frame - 1)];
  const name = parts.filter((part) => part && typeof part === "string").join(" · ");
  byId("frame-name").replaceChildren(...(name ? [nameElement(name)] : []));
}

/** @param {Entry} entry */
const stem = ({ name }) => name.slice(name.lastIndexOf("/") + 1).replace(/\.isvd$/i, "");

/** @type {(blob: Blob, name: string) => void} */
function download(blob, name) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// The grid of thumbnails. Only those in sight are decoded, and only a few at a time.

/** @import { Entry } from "./entries.js" */
/** @import { WorkerPool } from "./workers.js" */
import { html, nameElement } from "../../web/dom.js";
import { formatBytes } from "../../web/numbers.js";
import { IsvdFile } from "../decoder/index.js";
import { inTrueColours } from "../decoder/shown.js";
import { automaticLevels, initialContrast } from "./contrast.js";
import { sentence } from "./entries.js";
import { forCanvas, makeThumbnail } from "./present.js";

const THUMBNAILS_AT_ONCE = 2; // each holds a whole picture in memory

export class Gallery {
  /**
   * @param {HTMLElement} element
   * @param {WorkerPool} pool
   * @param {() => void} onFailure is called for each file that cannot be shown
   */
  constructor(element, pool, onFailure) {
    this.onFailure = onFailure;
    this.element = element;
    this.pool = pool;
    this.failures = 0;
    /** @type {Map<Element, Entry>} the boxes that are still empty, in order */
    this.empty = new Map();
    /** @type {Set<Element>} */
    this.inSight = new Set();
    /** @type {Map<Element, AbortController>} */
    this.running = new Map();
    this.observer = new IntersectionObserver((changes) => this.follow(changes), { root: element, rootMargin: "25%" });
  }

  /** @param {Entry} entry */
  add(entry) {
    const box = html("div", { class: "thumbnail" });
    const folders = entry.name.split("/");
    const name = html("div", { class: "name" }, nameElement(folders.pop() ?? ""));
    const place = folders.length ? [nameElement(folders.join("/"))] : [];
    const caption = [name, ...place, html("div", {}, formatBytes(entry.size))];
    const link = html("a", { href: `#${this.element.children.length + 1}`, title: entry.name }, box, ...caption);
    this.element.append(html("li", {}, link));
    this.empty.set(box, entry);
    this.observer.observe(box);
  }

  /** @param {number} index */
  focus(index) {
    this.element.querySelectorAll("a")[index]?.focus();
  }

  /** @param {IntersectionObserverEntry[]} changes */
  follow(changes) {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting) {
        this.inSight.add(target);
      } else {
        this.inSight.delete(target);
        this.running.get(target)?.abort();
      }
    }
    this.startMore();
  }

  startMore() {
    for (const [box, entry] of this.empty) {
      if (this.running.size < THUMBNAILS_AT_ONCE && this.inSight.has(box) && !this.running.has(box))
        this.fill(box, entry);
    }
  }

  /**
   * @param {Element} box
   * @param {Entry} entry
   */
  async fill(box, entry) {
    const controller = new AbortController();
    const runner = this.pool.runner(controller.signal);
    this.running.set(box, controller);
    try {
      const file = new IsvdFile(await entry.read());
      const facts = await file.describe();
      const picture = inTrueColours(await file.picture({}, runner));
      const levels = initialContrast(picture, file).isStretched ? automaticLevels(picture) : undefined;
      const shown = await forCanvas({ picture, levels }, runner);
      const thumbnail = await runner.run(makeThumbnail, shown, [shown.bitmap]);
      box.append(html("img", { src: URL.createObjectURL(thumbnail), alt: "", draggable: false }));
      if (facts.pictures > 1) box.parentElement?.lastElementChild?.prepend(`${facts.pictures} frames · `);
    } catch (error) {
      if (!controller.signal.aborted) {
        box.append(sentence(error));
        this.failures++;
        this.onFailure();
      }
    }
    if (box.hasChildNodes()) this.empty.delete(box);
    this.running.delete(box);
    this.startMore();
  }
}

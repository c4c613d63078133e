// A slider with a box for typing, and rows of buttons to choose from.

import { arrowStep, html } from "./dom.js";
import { clamp } from "./numbers.js";

/**
 * Maps the whole numbers from 0 to some last one onto shares of a track, and back.
 * @typedef {{ share: (value: number) => number, value: (share: number) => number }} Scale
 */

const SLIDER_POSITIONS = 10_000; // enough for every rank to have one, even at the crowded high end
const SLIDE_PIXELS = 8; // how far a finger moves sideways before that is a drag

/** @type {Record<string, number>} */
const SLIDER_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

/**
 * Even at first and logarithmic later, since the picture changes most at low ranks.
 * @param {number} last
 * @returns {Scale}
 */
export function rankScale(last) {
  const knee = 3;
  const span = Math.log1p(last / knee);
  return {
    share: (rank) => Math.log1p(rank / knee) / span,
    value: (share) => Math.round(knee * Math.expm1(share * span)),
  };
}

/**
 * @param {number} last
 * @returns {Scale}
 */
export function evenScale(last) {
  return { share: (value) => value / last, value: (share) => Math.round(share * last) };
}

/**
 * A finger that lands on a control may be about to scroll the page. Gives a function that holds an action back until
 * the finger moves sideways or lifts, and drops it if the page scrolls. A mouse's actions are done at once.
 * @param {Element} element
 */
export function waitForFinger(element) {
  /** @type {{ x: number, y: number, actions: (() => void)[] } | null} */
  let held = null;
  function release() {
    const actions = held?.actions ?? [];
    held = null;
    for (const action of actions) action();
  }
  /** @type {(type: string, listener: (event: PointerEvent) => void) => void} */
  const listen = (type, listener) => element.addEventListener(type, /** @type {EventListener} */ (listener));
  listen("pointerdown", ({ pointerType, x, y }) => {
    const mayScroll = pointerType !== "mouse" && getComputedStyle(element).touchAction !== "none";
    held = mayScroll ? { x, y, actions: [] } : null;
  });
  listen("pointermove", ({ x, y }) => {
    if (held && Math.abs(x - held.x) >= Math.max(SLIDE_PIXELS, Math.abs(y - held.y))) release();
  });
  listen("pointerup", release);
  listen("pointercancel", () => {
    held = null;
  });
  return (/** @type {() => void} */ action) => (held ? held.actions.push(action) : action());
}

export class Slider {
  /**
   * Fill `element` with a slider over `first` to `last`. By default it is one for ranks.
   * @param {HTMLElement} element
   * @param {object} options
   * @param {string} [options.name]
   * @param {string} [options.symbol] a letter to follow the name, or "" for none
   * @param {number} [options.first]
   * @param {number} options.last
   * @param {(last: number) => Scale} [options.scale]
   * @param {(value: number) => void} options.onChange is called when the reader changes the value
   */
  constructor(element, { name = "Rank", symbol = "k", first = 0, last, scale = rankScale, onChange }) {
    this.first = first;
    this.last = last;
    this.value = first;
    this.onChange = onChange;
    this.scale = scale(Math.max(last - first, 1));
    this.typing = false;
    this.box = html("input", { type: "number", min: first, max: last, "aria-label": name });
    this.track = html("input", { type: "range", min: 0, max: SLIDER_POSITIONS, "aria-label": name });
    const label = symbol ? [`${name} `, html("var", {}, symbol), " = "] : [`${name} `];
    element.classList.add("slider");
    element.replaceChildren(html("span", {}, ...label, this.box), this.track);

    const unlessScrolling = waitForFinger(this.track);
    this.track.addEventListener("input", () => {
      const value = first + this.scale.value(this.track.valueAsNumber / SLIDER_POSITIONS);
      this.show(this.value); // the thumb stays until it is clear that the finger is not scrolling
      unlessScrolling(() => this.choose(value));
    });
    this.track.addEventListener("keydown", (event) => {
      if (event.shiftKey || !(event.key in SLIDER_STEPS)) return; // Shift is left to the page
      event.preventDefault();
      this.choose(this.value + SLIDER_STEPS[event.key]);
    });
    this.box.addEventListener("input", () => {
      this.typing = true;
      if (this.box.value !== "") this.choose(Math.round(this.box.valueAsNumber));
    });
    for (const type of ["change", "blur"]) {
      this.box.addEventListener(type, () => {
        this.typing = false;
        this.show(this.value);
      });
    }
  }

  /**
   * Move the slider without calling `onChange`.
   * @param {number} value
   */
  show(value) {
    // What the reader is still typing stays as it is: "00" may be a step in changing 100 to 200.
    if (!this.typing || value !== this.value) this.box.value = String(value);
    this.value = value;
    const share = this.scale.share(value - this.first);
    this.track.valueAsNumber = share * SLIDER_POSITIONS;
    this.track.style.setProperty("--share", String(share));
    this.track.setAttribute("aria-valuetext", `${value} of ${this.last}`);
  }

  /**
   * Move the slider as the reader would.
   * @param {number} value
   */
  choose(value) {
    this.value = clamp(value, this.first, this.last);
    this.show(this.value);
    this.onChange(this.value);
  }
}

/**
 * One button for each label, of which one is pressed. ← and → press its neighbours. Gives a function that presses one.
 * @param {HTMLElement} element
 * @param {string[]} labels
 * @param {(chosen: number) => void} onChoose
 * @param {number} [pressed] the one that is pressed from the start
 */
export function choices(element, labels, onChoose, pressed) {
  const buttons = labels.map((label, index) => html("button", { "aria-pressed": index === pressed }, label));
  /** @param {number} chosen */
  const choose = (chosen) => {
    for (const [index, button] of buttons.entries()) button.setAttribute("aria-pressed", String(index === chosen));
    onChoose(chosen);
  };
  for (const [index, button] of buttons.entries()) {
    button.addEventListener("click", () => choose(index));
    button.addEventListener("keydown", (event) => {
      const [across] = arrowStep(event) ?? [0];
      if (!across || event.shiftKey) return;
      event.preventDefault();
      buttons[index + across]?.focus();
      buttons[index + across]?.click();
    });
  }
  element.classList.add("choices");
  element.setAttribute("role", "group");
  element.replaceChildren(...buttons);
  return choose;
}

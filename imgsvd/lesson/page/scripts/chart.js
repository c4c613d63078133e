// A chart over ranks, drawn at its true size so that its type stays readable at any width.

import { rankScale } from "../../../web/controls.js";
import { html } from "../../../web/dom.js";
import { clamp, formatRounded } from "../../../web/numbers.js";
import { range } from "./arithmetic.js";
import { onDrag, svg } from "./elements.js";

const RANK_TICKS = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500];

export class RankChart {
  /** `onPick(rank)` is called for presses and drags on the chart. */
  constructor(element, { last, label, onPick }) {
    Object.assign(this, { last, label, x: rankScale(last), series: [], rank: 0, points: [] });
    this.plot = svg("g");
    this.cursor = svg("g");
    this.svg = svg("svg", { role: "img", "aria-label": element.previousElementSibling.textContent });
    this.svg.append(this.plot, this.cursor);
    this.legend = html("div", { class: "legend" });
    element.classList.add("chart");
    element.append(this.legend, this.svg);
    new ResizeObserver(() => this.#draw()).observe(element);
    onDrag(this.svg, (event) => {
      const across = event.clientX - this.svg.getBoundingClientRect().left;
      onPick(this.x.value(clamp((across - this.left) / (this.right - this.left), 0, 1)));
    });
  }

  /** Each series is {points: [[rank, value]], style, name, dots}. `style` is its CSS class. */
  show(y, series) {
    Object.assign(this, { y, series });
    const key = ({ name, style, dots }) => html("span", {}, html("i", { class: dots ? `${style} dots` : style }), name);
    this.legend.replaceChildren(...series.map(key));
    this.#draw();
  }

  /** Put the cursor at a rank, with a dot at each of `points`: {value, style}. */
  mark(rank, points = []) {
    Object.assign(this, { rank, points });
    const x = this.#across(rank), r = this.em / 2.6, { left, top, bottom } = this;
    this.cursor.replaceChildren(
      svg("rect", { class: "kept", x: left, y: top, width: x - left, height: bottom - top }),
      svg("line", { class: "cursor", x1: x, x2: x, y1: top, y2: bottom }),
      ...points
        .filter(({ value }) => Number.isFinite(value) && this.reaches(value))
        .map(({ value, style }) => svg("circle", { class: `now ${style}`, cx: x, cy: this.#down(value), r })),
    );
  }

  /** A value below the scale, such as zero on a log scale, is not drawn: on the edge it would be misread. */
  reaches(value) {
    return this.y.share(value) > -1e-9;
  }

  #across(rank) {
    return this.left + this.x.share(rank) * (this.right - this.left);
  }

  #down(value) {
    return this.bottom - Math.min(this.y.share(value), 1) * (this.bottom - this.top);
  }

  #draw() {
    const { width, height } = this.svg.getBoundingClientRect();
    const em = parseFloat(getComputedStyle(this.svg).fontSize);
    Object.assign(this, { em, left: 3.6 * em, top: 0.7 * em });
    Object.assign(this, { right: Math.max(width - em, 4 * em), bottom: Math.max(height - 3 * em, em) });
    this.plot.replaceChildren(...this.#axes(), ...this.series.flatMap((series) => this.#marks(series)));
    this.mark(this.rank, this.points);
  }

  #axes() {
    const { em, left, right, bottom } = this;
    const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
    const parts = [text((left + right) / 2, bottom + 2.7 * em, "middle", this.label)];
    for (const tick of this.y.ticks) {
      const y = this.#down(tick);
      parts.push(svg("line", { class: "grid", x1: left, x2: right, y1: y, y2: y }));
      parts.push(text(left - em / 2, y + em / 3, "end", this.y.format(tick)));
    }
    let free = -Infinity;
    for (const tick of RANK_TICKS.filter((rank) => rank <= this.last)) {
      const x = this.#across(tick), half = 0.33 * em * String(tick).length + 0.15 * em;
      if (x - half < free) continue;
      parts.push(text(x, bottom + 1.3 * em, "middle", tick));
      free = x + half;
    }
    return parts;
  }

  #marks({ points, style, dots }) {
    const drawn = points.filter(([, value]) => this.reaches(value));
    const places = drawn.map(([rank, value]) => [this.#across(rank), this.#down(value)]);
    if (dots || places.length === 1) {
      return places.map(([cx, cy]) => svg("circle", { class: style, cx, cy, r: this.em / 4.5 }));
    }
    return [svg("polyline", { class: style, points: places.join(" ") })];
  }
}

/** Values as chart points, numbered from `first`. */
export const numbered = (values, first) => Array.from(values, (value, index) => [first + index, value]);

// A scale maps a value to a share of the axis, and knows where its ticks go.
export function linearScale(low, high, unit) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step), first + 1);
  return {
    share: (value) => (value / step - first) / (last - first),
    ticks: range(last - first + 1, first).map((i) => i * step),
    format: (value) => formatRounded(value) + unit,
  };
}

/** Whole powers of ten, from `high` down to `low` but no more than five of them. */
export function logScale(low, high) {
  const top = Math.ceil(Math.log10(high || 1));
  const bottom = clamp(Math.floor(Math.log10(low)), top - 5, top - 1);
  return {
    share: (value) => (Math.log10(value) - bottom) / (top - bottom),
    ticks: range(top - bottom + 1, bottom).map((power) => 10 ** power),
    format: (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 1 }),
  };
}

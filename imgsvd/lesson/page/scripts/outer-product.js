// A column times a row, with the two vectors drawn along its edges.

import { html } from "../../../web/dom.js";
import { svg } from "./elements.js";
import { fullContrast, paintOuterProduct } from "./paint.js";

export class OuterProduct {
  constructor(element) {
    const edge = (name, viewBox) => svg("svg", { class: name, viewBox, preserveAspectRatio: "none" });
    this.left = edge("u", "-1.1 0 2.2 1");
    this.top = edge("v", "0 -1.1 1 2.2");
    this.canvas = html("canvas", { role: "img", "aria-label": "A column times a row" });
    element.classList.add("outer-product");
    element.append(this.top, this.left, html("div", { class: "picture" }, this.canvas));
  }

  show(u, v) {
    paintOuterProduct(this.canvas, u, v);
    this.showEdges([u], [v]);
  }

  /** Positive is up for a row and to the left for a column: away from the picture. */
  showEdges(columns, rows) {
    this.left.replaceChildren(...columns.map((u) => vectorOutline(u, (along, value) => `${-value},${along}`)));
    this.top.replaceChildren(...rows.map((v) => vectorOutline(v, (along, value) => `${along},${-value}`)));
  }
}

export function vectorOutline(vector, point) {
  const count = vector.length;
  // A short vector is drawn as steps, one for each pixel; a long one as a curve.
  const offsets = count < 100 ? [0, 1] : [0.5];
  const points = [...fullContrast(vector)].flatMap((value, i) => offsets.map((o) => point((i + o) / count, value)));
  return svg("polygon", { points: [point(0, 0), ...points, point(1, 0)].join(" ") });
}

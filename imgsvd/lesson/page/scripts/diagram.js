// Part 1: U, Σ and Vᵀ to scale, with the kept part of each shaded.

import { svg } from "./elements.js";

export function drawFactorDiagram(element, { height: m, width: n, fullRank: r }, rank) {
  const gap = 8, labelRoom = 26, thinnest = 1.5, letter = 8;
  const unit = Math.min((240 - 2 * gap) / (2 * r + n), 120 / m);
  const size = (count) => (count ? Math.max(count * unit, thinnest) : 0);
  const k = size(rank);
  const factors = [
    { name: "U", style: "u", rows: m, columns: r, kept: { width: k, height: size(m) } },
    { name: "Σ", style: "s", rows: r, columns: r, kept: { width: k, height: k } },
    { name: "Vᵀ", style: "v", rows: r, columns: n, kept: { width: size(n), height: k } },
  ];
  const parts = [];
  let left = 0;
  for (const { name, style, rows, columns, kept } of factors) {
    const room = Math.max(size(columns), letter * `${rows}×${columns}`.length); // a thin factor's label is the wider
    const x = left + (room - size(columns)) / 2;
    const label = (y, kind, words) => svg("text", { class: kind, x: left + room / 2, y }, words);
    const keptShape = { u: [m, rank], s: [rank, rank], v: [rank, n] }[style];
    parts.push(
      svg(
        "g",
        { class: style },
        svg("rect", { class: "whole", x, y: 0, width: size(columns), height: size(rows) }),
        style === "s" ? svg("line", { x1: x, y1: 0, x2: x + k, y2: k }) : svg("rect", { x, y: 0, ...kept }),
        label(-7, "symbol", name),
        label(size(rows) + 14, "shape", keptShape.join("×")),
      ),
    );
    left += room + gap;
  }
  element.setAttribute("viewBox", `-4 ${-labelRoom} ${left} ${size(m) + 2 * labelRoom - 6}`);
  element.replaceChildren(...parts);
}

// Part 1: the numbers under the pointer.

import { byId, html, onArrows } from "../../../web/dom.js";
import { clamp } from "../../../web/numbers.js";
import { range } from "./arithmetic.js";
import { pointerShare } from "./elements.js";
import { paintPlanes } from "./paint.js";

export function startLoupe(model) {
  const { width, height } = model;
  const plane = model.originals[model.mainChannel];
  const rows = Math.min(5, height), columns = Math.min(9, width);
  const picture = byId("loupe-picture");
  let left, top;

  function moveTo(x, y) {
    left = clamp(Math.round(x), 0, width - columns);
    top = clamp(Math.round(y), 0, height - rows);
    byId("loupe-marker").style.left = `${(100 * (left + columns / 2)) / width}%`;
    byId("loupe-marker").style.top = `${(100 * (top + rows / 2)) / height}%`;
    const row = (y) => html("tr", {}, ...range(columns, left).map((x) => shadedCell(plane[y * width + x])));
    byId("loupe-numbers").replaceChildren(...range(rows, top).map(row));
  }
  const centreOn = (across, down) => moveTo(across * width - columns / 2, down * height - rows / 2);

  for (const type of ["pointerdown", "pointermove"]) {
    picture.addEventListener(type, (event) => centreOn(...pointerShare(event, picture)));
  }
  onArrows(picture, (across, down) => moveTo(left + across, top + down));
  paintPlanes(byId("loupe-canvas"), width, height, model.originals);

  // Start on the sharpest edge near the middle, where the numbers show something.
  const places = range(121).map((i) => [0.3 + (i % 11) / 25, 0.3 + Math.floor(i / 11) / 25]);
  const contrasts = places.map(([across, down]) => {
    const at = Math.floor(down * height) * width + Math.floor(across * width);
    return Math.abs(plane[at + 2] - plane[at - 2]) || 0;
  });
  centreOn(...places[contrasts.indexOf(Math.max(...contrasts))]);
}

function shadedCell(value) {
  const cell = html("td", {}, value);
  cell.style.background = `rgb(${value} ${value} ${value})`;
  cell.style.color = value < 118 ? "white" : "black";
  return cell;
}

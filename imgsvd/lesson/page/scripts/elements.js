// Drawings, the shapes of pictures, and dragging.

import { waitForFinger } from "../../../web/controls.js";
import { filled, html } from "../../../web/dom.js";
import { clamp } from "../../../web/numbers.js";

export const THINNEST = 4; // the longest side over the shortest, past which a picture is drawn stretched

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A canvas or an image in the shape that `setShape` gave, above its caption. */
export const pictureFigure = (picture, ...caption) =>
  html("figure", {}, html("div", { class: "picture" }, picture), html("figcaption", {}, ...caption));

/** Give the pictures inside an element their shape. */
export function setShape(element, width, height) {
  element.style.setProperty("--aspect", clamp(width / height, 1 / THINNEST, THINNEST));
  element.style.setProperty("--rendering", Math.min(width, height) < 150 ? "pixelated" : "auto");
}

/** Where the pointer is within an element, from 0 to 1 across and down. */
export function pointerShare(event, element) {
  const box = element.getBoundingClientRect();
  return [clamp((event.clientX - box.left) / box.width, 0, 1), clamp((event.clientY - box.top) / box.height, 0, 1)];
}

/** Call `handle(event)` on a press and on each move until the release. A right click is ignored. */
export function onDrag(element, handle) {
  const unlessScrolling = waitForFinger(element);
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || event.ctrlKey) return;
    element.setPointerCapture(event.pointerId);
    unlessScrolling(() => handle(event));
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) unlessScrolling(() => handle(event));
  });
}

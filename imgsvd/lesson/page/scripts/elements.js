// Drawings, the shapes of pictures, and dragging.

import { filled } from "../../../web/dom.js";
import { clamp } from "../../../web/numbers.js";

export const THINNEST = 4; // the longest side over the shortest, past which a picture is drawn stretched
const SLIDE_PIXELS = 8; // how far a finger moves sideways before that is a drag

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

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

/**
 * Call `handle(event)` on a press and on each move until the release. Where a finger may be about to scroll the page,
 * its press is held back until it moves sideways or lifts.
 */
export function onDrag(element, handle) {
  let held = null;
  function letThrough() {
    if (held) handle(held);
    held = null;
  }
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    held = event;
    if (event.pointerType === "mouse" || getComputedStyle(element).touchAction === "none") letThrough();
  });
  element.addEventListener("pointermove", (event) => {
    if (!element.hasPointerCapture(event.pointerId)) return;
    if (held && Math.abs(event.x - held.x) < Math.max(SLIDE_PIXELS, Math.abs(event.y - held.y))) return;
    letThrough();
    handle(event);
  });
  element.addEventListener("pointerup", letThrough);
  element.addEventListener("pointercancel", () => {
    held = null;
  });
}

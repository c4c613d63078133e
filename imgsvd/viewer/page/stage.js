// Zoom, pan and the marked pixel. The canvas is as large as its place on the screen, and the picture is drawn into it.

import { byId, setText } from "../../web/dom.js";
import { clamp } from "../../web/numbers.js";

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ bitmap: ImageBitmap, size: Point, hasHoles: boolean }} Shown with its width and height at 100% */

const MAX_ZOOM = 64;
const CRISP_ZOOM = 2; // from here on, pixels show as squares
const SWIPE_LENGTH = 60;
const CLICK_SLACK = 6; // how far a pointer may move in a click
const MARKER_ROOM = 20; // what keys keep between the marker and the stage's edge

export class Stage {
  /**
   * @param {(pixel: Point | null) => void} onPoint gets the pixel under the pointer, or the marked one
   * @param {(step: number) => void} onSwipe
   */
  constructor(onPoint, onSwipe) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("picture"));
    this.onPoint = onPoint;
    const colorSpace = matchMedia("(color-gamut: p3)").matches ? "display-p3" : "srgb";
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { colorSpace }));
    this.checks = checkerboard(false);
    /** @type {ImageBitmap | null} */
    this.bitmap = null;
    this.size = { x: 1, y: 1 }; // the picture's at 100%
    this.shape = "";
    this.corner = { x: 0, y: 0 };
    this.zoom = 1;
    this.fitted = true;
    /** @type {Point | null} where on the canvas the pointer is */
    this.pointer = null;
    /** @type {Point | null} the pixel that the reader follows */
    this.marked = null;
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.followPointers(onSwipe);
  }

  /**
   * A picture of the same size as the last keeps its zoom, place and marker, so that the two can be compared.
   * @param {Shown} shown
   */
  show({ bitmap, size, hasHoles }) {
    this.checks = checkerboard(hasHoles);
    const shape = [bitmap.width, bitmap.height, size.x, size.y].join();
    if (shape !== this.shape) Object.assign(this, { shape, size, fitted: true, marked: null });
    this.setBitmap(bitmap);
  }

  /** @param {ImageBitmap | null} bitmap */
  setBitmap(bitmap) {
    this.bitmap?.close();
    this.bitmap = bitmap;
    this.draw();
  }

  get middle() {
    return { x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 };
  }

  /** The zoom that shows the whole picture. A small one is enlarged by a whole factor. */
  get fittingZoom() {
    const zoom = Math.min(this.canvas.clientWidth / this.size.x, this.canvas.clientHeight / this.size.y, MAX_ZOOM);
    return zoom > 1 ? Math.floor(zoom) : zoom;
  }

  /**
   * @param {number} wanted
   * @param {Point} [fixed] the point of the canvas that stays where it is
   */
  zoomTo(wanted, fixed = this.markerInSight() ?? this.middle) {
    const zoom = clamp(wanted, Math.min(this.fittingZoom, 1), MAX_ZOOM);
    const growth = zoom / this.zoom;
    this.zoom = zoom;
    this.fitted = zoom === this.fittingZoom;
    this.pan((growth - 1) * (this.corner.x - fixed.x), (growth - 1) * (this.corner.y - fixed.y));
  }

  /** @param {Point} [fixed] */
  toggleZoom(fixed) {
    const closer = this.fittingZoom === 1 ? CRISP_ZOOM : 1;
    this.zoomTo(this.fitted ? closer : this.fittingZoom, fixed);
  }

  /** @type {(across: number, down: number) => void} */
  pan(across, down) {
    this.corner = { x: this.corner.x + across, y: this.corner.y + down };
    this.draw();
  }

  draw() {
    const { canvas, context, bitmap } = this;
    if (canvas.clientWidth === 0) return;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio); // which clears it too
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (!bitmap) return this.showPoint();
    if (this.fitted) this.zoom = this.fittingZoom;
    const [width, height] = [this.size.x * this.zoom, this.size.y * this.zoom];
    /** @type {(start: number, spare: number) => number} centred where it fits, and otherwise leaving no gap */
    const placed = (start, spare) => (spare >= 0 ? spare / 2 : clamp(start, spare, 0));
    this.corner = {
      x: placed(this.corner.x, canvas.clientWidth - width),
      y: placed(this.corner.y, canvas.clientHeight - height),
    };
    const [left, top, across, down] = [this.corner.x, this.corner.y, Math.max(width, 1), Math.max(height, 1)].map(
      (length) => Math.round(length * devicePixelRatio),
    );
    context.fillStyle = context.createPattern(this.checks, "repeat") ?? "white";
    context.fillRect(left, top, across, down);
    context.imageSmoothingEnabled = this.zoom < CRISP_ZOOM && this.zoom !== 1;
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, left, top, across, down);
    canvas.classList.toggle("zoomed", this.zoom > this.fittingZoom);
    setText("zoom", `${Math.round(100 * this.zoom)}%`);
    this.showPoint();
  }

  showPoint() {
    const place = this.markedPlace();
    byId("marker").hidden = !place;
    if (place) {
      const [left, top, width, height] = [place, this.pixelSize].flatMap(({ x, y }) => [`${x}px`, `${y}px`]);
      Object.assign(byId("marker").style, { left, top, width, height });
    }
    this.onPoint((this.pointer && this.pixelAt(this.pointer)) ?? (place ? this.marked : null));
  }

  /** How large one pixel is on the canvas. */
  get pixelSize() {
    const { width = 1, height = 1 } = this.bitmap ?? {};
    return { x: (this.size.x * this.zoom) / width, y: (this.size.y * this.zoom) / height };
  }

  /** Where on the canvas the marked pixel's centre is. */
  markedPlace() {
    const { marked, corner, pixelSize } = this;
    if (!marked || !this.bitmap) return undefined;
    return { x: corner.x + (marked.x + 0.5) * pixelSize.x, y: corner.y + (marked.y + 0.5) * pixelSize.y };
  }

  markerInSight() {
    const place = this.markedPlace();
    const { clientWidth: width, clientHeight: height } = this.canvas;
    return place && place.x >= 0 && place.x <= width && place.y >= 0 && place.y <= height ? place : undefined;
  }

  /** @param {Point | null} pixel */
  mark(pixel) {
    this.marked = pixel;
    this.showPoint();
  }

  /**
   * Move the marker by pixels of the picture, or of the screen where those are larger. It starts in the middle.
   * @type {(across: number, down: number) => void}
   */
  moveMarker(across, down) {
    const { bitmap, marked, canvas } = this;
    if (!bitmap) return;
    const stride = Math.max(Math.round(1 / this.zoom), 1);
    this.pointer = null;
    /** @type {(place: number, steps: number, side: number) => number} */
    const moved = (place, steps, side) => clamp(place + steps * stride, 0, side - 1);
    this.marked = marked
      ? { x: moved(marked.x, across, bitmap.width), y: moved(marked.y, down, bitmap.height) }
      : this.pixelAt(this.middle);
    const { x, y } = this.markedPlace() ?? this.middle;
    this.pan(
      clamp(x, MARKER_ROOM, canvas.clientWidth - MARKER_ROOM) - x,
      clamp(y, MARKER_ROOM, canvas.clientHeight - MARKER_ROOM) - y,
    );
  }

  /** @param {Point} point */
  pixelAt(point) {
    if (!this.bitmap) return null;
    const x = Math.floor((point.x - this.corner.x) / this.pixelSize.x),
      y = Math.floor((point.y - this.corner.y) / this.pixelSize.y);
    return x >= 0 && x < this.bitmap.width && y >= 0 && y < this.bitmap.height ? { x, y } : null;
  }

  /**
   * One pointer drags or marks a pixel, two pinch, and the wheel zooms.
   * @param {(step: number) => void} onSwipe
   */
  followPointers(onSwipe) {
    const { canvas } = this;
    /** @type {Map<number, Point>} */
    const pressed = new Map();
    /** @type {Point | null} where a single pointer went down */
    let start = null;
    let markedBeforeClicks = [this.marked, this.marked]; // the last two
    /** @param {MouseEvent} event */
    const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });

    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      pressed.set(event.pointerId, pointOf(event));
      start = pressed.size === 1 ? pointOf(event) : null;
    });
    canvas.addEventListener("pointerleave", () => {
      this.pointer = null;
      this.showPoint();
    });
    canvas.addEventListener("pointermove", (event) => {
      const now = pointOf(event),
        before = pressed.get(event.pointerId);
      this.pointer = now;
      if (!before) return this.showPoint();
      const other = [...pressed.values()].find((point) => point !== before);
      pressed.set(event.pointerId, now);
      if (!other) return this.pan(now.x - before.x, now.y - before.y);
      const [gap, gapBefore] = [now, before].map(({ x, y }) => Math.hypot(x - other.x, y - other.y) || 1);
      this.corner = { x: this.corner.x + (now.x - before.x) / 2, y: this.corner.y + (now.y - before.y) / 2 };
      this.zoomTo((this.zoom * gap) / gapBefore, { x: (now.x + other.x) / 2, y: (now.y + other.y) / 2 });
    });
    canvas.addEventListener("pointerup", (event) => {
      if (!pressed.delete(event.pointerId) || !start) return;
      const [across, down] = [event.offsetX - start.x, event.offsetY - start.y];
      if (Math.hypot(across, down) < CLICK_SLACK) {
        const pixel = this.pixelAt(start);
        markedBeforeClicks = [markedBeforeClicks[1], this.marked];
        this.mark(pixel?.x === this.marked?.x && pixel?.y === this.marked?.y ? null : pixel);
      } else if (event.pointerType === "touch" && this.fitted && Math.abs(across) > SWIPE_LENGTH) {
        onSwipe(-Math.sign(across));
      }
    });
    canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
    canvas.addEventListener("dblclick", (event) => {
      this.marked = markedBeforeClicks[0];
      this.toggleZoom(pointOf(event));
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      // A pinch on a touchpad comes as small turns of the wheel with Ctrl.
      const turn = clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -150, 150);
      this.zoomTo(this.zoom * 2 ** (-turn / 300), pointOf(event));
    });
  }
}

/**
 * What shows through a transparent picture. Behind holes it is magenta, since a small gray hole would look like data.
 * @param {boolean} hasHoles
 */
export function checkerboard(hasHoles) {
  const canvas = new OffscreenCanvas(16, 16);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = hasHoles ? "#d2b" : "#bbb";
  context.fillRect(0, 0, 16, 16);
  context.fillStyle = hasHoles ? "#a19" : "#999";
  context.fillRect(0, 0, 8, 8);
  context.fillRect(8, 8, 8, 8);
  return canvas;
}

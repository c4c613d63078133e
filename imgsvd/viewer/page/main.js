// Start the page, or in a worker serve its jobs. The address says which file is open: #3 is the third.

/** @import { Entry } from "./entries.js" */
/** @import { Stage } from "./stage.js" */
import { arrowStep, byId, nameElement } from "../../web/dom.js";
import { formatBytes, formatCount } from "../../web/numbers.js";
import { startThemeSwitch } from "../../web/theme.js";
import { DECODING_JOBS } from "../decoder/index.js";
import { loadNetwork } from "../decoder/patch/network.js";
import { Detail } from "./detail.js";
import { acceptFiles, embeddedEntries } from "./entries.js";
import { Gallery } from "./gallery.js";
import { makeImage, makePng, makeThumbnail } from "./present.js";
import { serveJobs, WorkerPool } from "./workers.js";

const ZOOM_STEP = Math.SQRT2;
const PAN_STEP = 80;
const HELD_MARKER_STEP = 5; // while a key is held down

function startViewer() {
  startThemeSwitch(byId("theme"));
  const pool = new WorkerPool(document.querySelector("script[type=module]")?.textContent ?? "");
  const gallery = new Gallery(byId("gallery"), pool, showTitle);
  const detail = new Detail(pool, turn);
  /** @type {Entry[]} */
  const entries = [];
  let current = -1; // no file is open

  function followAddress() {
    const before = current;
    const asked = entries.length === 1 ? 0 : Number(location.hash.slice(1)) - 1;
    current = asked in entries ? asked : -1;
    byId("welcome").hidden = entries.length > 0;
    byId("gallery").hidden = entries.length === 0 || current >= 0;
    byId("detail").hidden = current < 0;
    for (const id of ["back", "previous", "next"]) byId(id).hidden = current < 0 || entries.length < 2;
    byId("previous").ariaDisabled = String(current === 0);
    byId("next").ariaDisabled = String(current === entries.length - 1);
    showTitle();
    if (current === before) return;
    if (current < 0) {
      detail.closeAndReset();
      gallery.focus(before);
    } else {
      detail.open(entries[current]);
      if (before < 0 && entries.length > 1) byId("picture").focus();
    }
  }

  function showTitle() {
    if (entries.length === 0) return;
    // The title counts files and not pictures, since a file is not decoded until it is in sight.
    const bytes = entries.reduce((total, { size }) => total + size, 0);
    const failures = gallery.failures ? `; ${formatCount(gallery.failures)} cannot be shown` : "";
    const name = entries[current]?.name;
    document.title = name ?? `${formatCount(entries.length)} files, ${formatBytes(bytes)}${failures}`;
    byId("title").replaceChildren(name ? nameElement(name) : document.title);
  }

  /** @param {number} step */
  function turn(step) {
    if (current >= 0 && current + step in entries) location.replace(`#${current + step + 1}`);
    followAddress();
  }

  function leave() {
    detail.stage.mark(null);
    location.hash = "";
  }

  /** @param {Entry[]} added */
  function add(added) {
    for (const entry of added) {
      entries.push(entry);
      gallery.add(entry);
    }
  }

  add(embeddedEntries());
  acceptFiles((added) => {
    add(added);
    location.hash = added.length === 1 ? String(entries.length) : "";
    followAddress();
    if (added.length > 1) gallery.focus(entries.length - added.length);
  });
  startControls(detail.stage, turn, leave);
  addEventListener("hashchange", followAddress);
  followAddress();
}

/** @type {(stage: Stage, turn: (step: number) => void, leave: () => void) => void} */
function startControls(stage, turn, leave) {
  const zoomIn = () => stage.zoomTo(stage.zoom * ZOOM_STEP);
  const zoomOut = () => stage.zoomTo(stage.zoom / ZOOM_STEP);
  const [previous, next] = [-1, 1].map((step) => () => turn(step));
  const zoom = () => stage.toggleZoom();
  const buttons = { back: leave, previous, next, "zoom-in": zoomIn, "zoom-out": zoomOut, zoom };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);

  /** @param {number} step */
  const sideways = (step) => (stage.zoom > stage.fittingZoom ? stage.pan(-step * PAN_STEP, 0) : turn(step));
  /** @type {Record<string, () => void>} */
  const keys = {
    Escape: leave,
    PageUp: previous,
    PageDown: next,
    ArrowLeft: () => sideways(-1),
    ArrowRight: () => sideways(1),
    ArrowUp: () => stage.pan(0, PAN_STEP),
    ArrowDown: () => stage.pan(0, -PAN_STEP),
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: () => stage.zoomTo(stage.fittingZoom),
    1: () => stage.zoomTo(1),
  };
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const isTyped = target instanceof HTMLInputElement && target.type === "number" && key !== "Escape";
    const isForBrowser = event.ctrlKey || event.metaKey || event.altKey;
    // A slider or a row of buttons that has used a key has prevented its default.
    if (byId("detail").hidden || isTyped || isForBrowser || event.defaultPrevented || !(key in keys)) return;
    event.preventDefault();
    const step = event.shiftKey && arrowStep(event);
    const speed = event.repeat ? HELD_MARKER_STEP : 1;
    if (step) stage.moveMarker(speed * step[0], speed * step[1]);
    else keys[key]();
  });
}

if (typeof document === "undefined") {
  serveJobs({ ...DECODING_JOBS, makeImage, makePng, makeThumbnail });
  loadNetwork();
} else {
  try {
    startViewer();
    document.body.classList.add("ready");
  } catch (error) {
    byId("failure").hidden = false;
    throw error;
  }
}

// Part 1: the main slider, and what each rank looks like and costs.

import { Slider } from "../../../web/controls.js";
import { asSentence, byId, setText } from "../../../web/dom.js";
import { formatBytes, formatCount, formatRounded } from "../../../web/numbers.js";
import { formatPsnr, formatShare } from "./arithmetic.js";
import { svg, THINNEST } from "./elements.js";
import { paint, paintPlanes } from "./paint.js";

const PLAY_SECONDS = 14;
const RESIDUAL_GAIN = 2;

export function startRank(lesson, model) {
  const { width, height } = model;
  setText("name", lesson.name);
  setText("textbook", lesson.code);
  setText("rows", height);
  setText("columns", width);
  const thin = Math.max(width / height, height / width) > THINNEST ? ["it is so thin that it is drawn stretched"] : [];
  setText("notices", [...lesson.notices, ...thin].map(asSentence).join(" "));
  setText("break-even", breakEvenSentence(model));
  const original = paintPlanes(byId("original"), width, height, model.originals);

  const slider = new Slider(byId("rank-slider"), { last: model.fullRank, onChange: (k) => model.setRank(k) });
  startPlayer(model, slider.scale);
  startPeeking(byId("peek"));

  model.onRank((rank) => {
    slider.show(rank);
    const shown = paintPlanes(byId("approximation"), width, height, model.planes);
    const meanSquare = paintResidual(byId("residual"), width, height, original, shown);
    drawFactorDiagram(byId("diagram"), model, rank);
    setText("psnr", formatPsnr(10 * Math.log10(255 ** 2 / meanSquare)));
    setText("psnr-note", `RMS error ${formatRounded(Math.sqrt(meanSquare))} of 255`);
    setText("energy", formatShare(lesson.spectrum.energy[rank]));
    setText("numbers", formatCount(model.numbers(rank)));
    const share = formatRounded((100 * model.numbers(rank)) / model.pixelNumbers);
    setText("numbers-note", `${share}% of ${formatCount(model.pixelNumbers)}`);
    showFileSize(lesson.ladder, rank, model.numbers(rank));
  });
}

function breakEvenSentence(model) {
  const last = Math.ceil(model.pixelNumbers / model.numbers(1)) - 1;
  if (last === 0) return "For a picture of this shape, even rank 1 saves nothing.";
  return `Here the break-even rank is ${last}: past it, the factors are no smaller than the picture.`;
}

/** Paint the difference of two pictures around mid-gray, and give its mean square. */
function paintResidual(canvas, width, height, original, shown) {
  let squares = 0;
  paint(canvas, width, height, (bytes) => {
    let total = 0;
    for (let at = 0; at < bytes.length; at += 4) {
      const red = original[at] - shown[at];
      const green = original[at + 1] - shown[at + 1];
      const blue = original[at + 2] - shown[at + 2];
      bytes[at] = 128 + RESIDUAL_GAIN * red;
      bytes[at + 1] = 128 + RESIDUAL_GAIN * green;
      bytes[at + 2] = 128 + RESIDUAL_GAIN * blue;
      total += red * red + green * green + blue * blue;
    }
    squares = total;
  });
  return squares / (3 * width * height);
}

function showFileSize(ladder, rank, numbers) {
  if (rank === 0) {
    setText("bytes", "none");
    setText("bytes-note", "nothing to store");
    return;
  }
  const index = ladder.findIndex((rung) => rung.rank >= rank);
  const above = ladder[index], below = ladder[index - 1];
  if (above.rank === rank) {
    setText("bytes", formatBytes(above.file_bytes));
    setText("bytes-note", `measured: ${((8 * above.file_bytes) / numbers).toFixed(1)} bits/number`);
  } else {
    const along = (rank - below.rank) / (above.rank - below.rank);
    setText("bytes", `≈ ${formatBytes(below.file_bytes + along * (above.file_bytes - below.file_bytes))}`);
    setText("bytes-note", `estimate, from ${below.rank} and ${above.rank}`);
  }
}

/** The play button runs along the slider at an even pace, until the end or until the reader picks a rank. */
function startPlayer(model, scale) {
  const button = byId("play");
  let frame = null;
  function setFrame(request) {
    frame = request;
    button.textContent = frame ? "Pause" : "Play";
  }

  button.addEventListener("click", () => {
    if (frame) {
      cancelAnimationFrame(frame);
      return setFrame(null);
    }
    const from = model.rank === model.fullRank ? 0 : scale.share(model.rank);
    const seconds = Math.min(PLAY_SECONDS, model.fullRank);
    const began = performance.now();
    let played = model.rank;
    const step = () => {
      if (model.rank !== played) return setFrame(null);
      played = scale.value(Math.min(from + (performance.now() - began) / 1000 / seconds, 1));
      model.setRank(played);
      setFrame(played < model.fullRank ? requestAnimationFrame(step) : null);
    };
    step();
  });
}

/** The original shows under a mouse, under a finger, and while Space or Enter is held. */
function startPeeking(element) {
  const peek = (on) => element.classList.toggle("peeking", on);
  element.addEventListener("pointerenter", () => peek(true));
  for (const type of ["pointerleave", "keyup", "blur"]) element.addEventListener(type, () => peek(false));
  element.addEventListener("keydown", (event) => {
    if (event.key !== " " && event.key !== "Enter") return;
    event.preventDefault();
    peek(true);
  });
  element.addEventListener("contextmenu", (event) => {
    if (event.pointerType === "touch") event.preventDefault();
  });
}

/** U, Σ and Vᵀ to scale, with the kept part of each shaded. */
function drawFactorDiagram(element, { height: m, width: n, fullRank: r }, rank) {
  const gap = 8, labelRoom = 26, thinnest = 1.5, letter = 8;
  const unit = Math.min((240 - 2 * gap) / (2 * r + n), 120 / m);
  const size = (count) => (count ? Math.max(count * unit, thinnest) : 0);
  const factors = [
    { name: "U", style: "u", rows: m, columns: r, kept: [m, rank] },
    { name: "Σ", style: "s", rows: r, columns: r, kept: [rank, rank] },
    { name: "Vᵀ", style: "v", rows: r, columns: n, kept: [rank, n] },
  ];
  const parts = [];
  let left = 0;
  for (const { name, style, rows, columns, kept } of factors) {
    const room = Math.max(size(columns), letter * `${rows}×${columns}`.length); // a thin factor's label is the wider
    const x = left + (room - size(columns)) / 2;
    const label = (y, kind, words) => svg("text", { class: kind, x: left + room / 2, y }, words);
    const [height, width] = kept.map(size);
    const whole = svg("rect", { class: "whole", x, width: size(columns), height: size(rows) });
    const shaded = style === "s" ? svg("line", { x1: x, x2: x + width, y2: height }) : svg("rect", { x, width, height });
    const labels = [label(-7, "symbol", name), label(size(rows) + 14, "shape", kept.join("×"))];
    parts.push(svg("g", { class: style }, whole, shaded, ...labels));
    left += room + gap;
  }
  element.setAttribute("viewBox", `-4 ${-labelRoom} ${left} ${size(m) + 2 * labelRoom - 6}`);
  element.replaceChildren(...parts);
}

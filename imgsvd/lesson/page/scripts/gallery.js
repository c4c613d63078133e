// Part 4: small pictures to choose, turn and draw on, decomposed as they change.

import { choices, evenScale, Slider } from "../../../web/controls.js";
import { byId, html, setText } from "../../../web/dom.js";
import { formatRounded } from "../../../web/numbers.js";
import { range } from "./arithmetic.js";
import { logScale, numbered, RankChart } from "./chart.js";
import { onDrag, pointerShare, setShape } from "./elements.js";
import { LayerSum } from "./model.js";
import { paintPlanes } from "./paint.js";
import { smallSvd } from "./svd.js";

const ABOUT_ZERO = 1e-4; // of σ₁: the chart draws smaller values here, and labels them "≈ 0"

export function startGallery({ specimens, turned }) {
  const canvas = byId("specimen");
  const last = Math.max(...specimens.map(({ gray }) => Math.min(gray.width, gray.height)));
  let values, width, height, factors;

  const slider = new Slider(byId("specimen-slider"), { last, onChange: showCopy });
  const angle = new Slider(byId("angle-slider"), {
    name: "Turn the square (degrees)", symbol: "", last: turned.length - 1, scale: evenScale,
    onChange: () => choose(square.index),
  });
  const chart = new RankChart(byId("specimen-chart"), { last, label: "layer i", onPick: (k) => slider.choose(k) });

  function showCopy(rank) {
    const kept = Math.min(rank, factors.s.length);
    const copy = kept ? new LayerSum(factors).at(kept) : new Float32Array(values.length);
    paintPlanes(byId("specimen-copy"), width, height, [copy]);
    chart.mark(rank);
  }

  function decompose() {
    factors = smallSvd(values, width, height);
    paintPlanes(canvas, width, height, [values]);
    setText("specimen-rank", factors.s.length);
    const shares = numbered(factors.s.map((sigma) => Math.max(sigma / factors.s[0], ABOUT_ZERO)), 1);
    const zeros = range(Math.min(width, height) - shares.length, shares.length + 1).map((i) => [i, ABOUT_ZERO]);
    chart.show({ ...logScale(ABOUT_ZERO, 1), format: (tick) => (tick < 2 * ABOUT_ZERO ? "≈ 0" : formatRounded(tick)) }, [
      { points: zeros, style: "faint", dots: true, name: "zero" },
      { points: shares, style: "s", dots: true, name: "above zero" },
    ]);
    showCopy(slider.value);
  }

  const tile = (picture, title, rank) => html("span", {}, picture, html("b", {}, title), rank);
  const tiles = specimens
    .slice(0, -1)
    .map(({ title, rank, thumbnail }) => tile(html("img", { src: thumbnail.url, alt: "" }), title, `rank ${rank}`));
  const square = { index: tiles.length, picture: html("canvas"), rank: html("span") };
  tiles.push(tile(square.picture, specimens[square.index].title, square.rank));

  const choose = choices(byId("specimens"), tiles, (index) => {
    const isSquare = index === square.index;
    ({ width, height, values } = isSquare ? turned[angle.value] : specimens[index].gray);
    values = values.slice(); // the reader draws on a copy
    byId("angle-slider").hidden = !isSquare;
    setShape(byId("gallery"), width, height);
    decompose();
    if (isSquare) showSquare();
  });
  for (const button of byId("specimens").children) button.classList.add("tile");

  /** The square's tile follows it as it turns. */
  function showSquare() {
    paintPlanes(square.picture, width, height, [values]);
    square.rank.textContent = `rank ${factors.s.length}`;
  }

  let pen, ink;
  onDrag(canvas, (event) => {
    const [across, down] = pointerShare(event, canvas);
    const to = [across * (width - 1), down * (height - 1)];
    if (event.type === "pointerdown") {
      pen = to;
      ink = values[Math.round(to[1]) * width + Math.round(to[0])] < 128 ? 255 : 0;
    }
    drawStroke(values, width, height, pen, to, ink);
    pen = to;
    decompose();
  });

  slider.show(3);
  angle.show(0);
  choose(square.index); // which draws its tile
  choose(specimens.findIndex(({ title }) => title === "Diagonals"));
}

/** A line two pixels thick. */
function drawStroke(values, width, height, [x0, y0], [x1, y1], ink) {
  const steps = Math.ceil(Math.hypot(x1 - x0, y1 - y0)) || 1;
  for (let step = 0; step <= steps; step++) {
    const x = Math.min(Math.floor(x0 + ((x1 - x0) * step) / steps), width - 2);
    const y = Math.min(Math.floor(y0 + ((y1 - y0) * step) / steps), height - 2);
    for (const row of [y, y + 1]) values.fill(ink, row * width + x, row * width + x + 2);
  }
}

// Part 8: a spectral cube in a learnt basis and in the DCT, and the bytes of real files.

import { choices, evenScale, Slider } from "../../../web/controls.js";
import { byId, html, setText } from "../../../web/dom.js";
import { formatCount, formatRounded } from "../../../web/numbers.js";
import { formatShare, range, sum } from "./arithmetic.js";
import { linearScale, numbered, RankChart } from "./chart.js";
import { setShape, svg } from "./elements.js";
import { vectorOutline } from "./outer-product.js";
import { paintPlanes } from "./paint.js";

const COMPONENTS_SHOWN = 5;

export function startStack({ credit, bands, bases, comparisons }) {
  const { width, height } = bands[0];
  const last = bands.length;
  setShape(byId("stack"), width, height);
  setText("cube-credit", credit);
  setText("cube-pixels", formatCount(width * height));
  for (const span of document.querySelectorAll(".band-count")) span.textContent = last;

  const centred = bands.map(({ values }) => {
    const mean = sum(values) / values.length;
    return Float32Array.from(values, (value) => value - mean);
  });
  const components = bases.map(({ vectors }) => vectors.map((weights) => mixture(centred, weights)));
  const panels = ["original", "learnt", "fixed"].map(bandPanel);
  byId("band-pictures").append(...panels.map(({ figure }) => figure));
  const rows = bases.map((basis, b) => componentRow(basis, components[b], width, height));
  byId("components").append(...rows.flat());

  const count = new Slider(byId("components-slider"), { name: "Components", last, onChange: show });
  const band = new Slider(byId("band-slider"), {
    name: "Band", symbol: "", first: 1, last, scale: evenScale, onChange: show,
  });
  const chart = new RankChart(byId("cube-chart"), { last, label: "components k", onPick: (k) => count.choose(k) });
  const styles = ["s", "quiet"];
  chart.show(
    linearScale(0, bases[0].errors[0], ""),
    bases.map(({ title, errors }, b) => ({ points: numbered(errors, 0), style: styles[b], name: title })),
  );

  function show() {
    const k = count.value, original = centred[band.value - 1];
    const reach = contrastReach(original); // one contrast for all three
    paintAroundGray(panels[0].canvas, width, height, original, reach);
    panels[0].caption.replaceChildren(html("strong", {}, `Band ${band.value}`), ` of ${last}`);
    for (const [b, { title, vectors, errors }] of bases.entries()) {
      const weights = vectors.map((vector, i) => (i < k ? vector[band.value - 1] : 0));
      const { canvas, caption } = panels[b + 1];
      paintAroundGray(canvas, width, height, mixture(components[b], weights), reach);
      caption.replaceChildren(html("strong", {}, title), `: the stack’s RMS error is ${formatRounded(errors[k])}`);
      for (const [i, tile] of rows[b].slice(1).entries()) tile.classList.toggle("dropped", i >= k);
    }
    chart.mark(k, bases.map(({ errors }, b) => ({ value: errors[k], style: styles[b] })));
  }
  band.show(10);
  count.choose(3);

  const labels = comparisons.map(({ error }) => `RMS error ${error}`);
  choices(byId("stack-error"), labels, (index) => showStackFiles(comparisons[index].files))(0);
}

/** The sum of images, each times its weight. */
function mixture(images, weights) {
  const total = new Float32Array(images[0].length);
  for (const [index, image] of images.entries()) {
    for (let i = 0; i < total.length; i++) total[i] += weights[index] * image[i];
  }
  return total;
}

/** The size that is shown as white or black. A few extreme pixels must not leave the rest without contrast. */
const contrastReach = (values) => values.map(Math.abs).sort()[Math.floor(0.99 * values.length)];

function paintAroundGray(canvas, width, height, values, reach) {
  paintPlanes(canvas, width, height, [values.map((value) => 127.5 + (127.5 * value) / reach)]);
}

function bandPanel(name) {
  const canvas = html("canvas", { id: `band-${name}`, role: "img", "aria-labelledby": `band-${name}-caption` });
  const caption = html("figcaption", { id: `band-${name}-caption` });
  return { canvas, caption, figure: html("figure", {}, html("div", { class: "picture" }, canvas), caption) };
}

/** A heading, then a tile for each of the first components. */
function componentRow({ title, vectors, shares }, images, width, height) {
  const tiles = range(COMPONENTS_SHOWN).map((i) => {
    const canvas = html("canvas", { role: "img", "aria-label": `${title}, component ${i + 1}` });
    paintAroundGray(canvas, width, height, images[i], contrastReach(images[i]));
    const outline = vectorOutline(vectors[i], (along, value) => `${along},${-value}`);
    const weights = svg("svg", { class: "u", viewBox: "0 -1.1 1 2.2", preserveAspectRatio: "none" }, outline);
    const caption = html("figcaption", {}, formatShare(shares[i]));
    return html("figure", {}, weights, html("div", { class: "picture" }, canvas), caption);
  });
  return [html("h3", {}, title), ...tiles];
}

function showStackFiles(files) {
  const largest = Math.max(...files.map((file) => file.file_bytes));
  const row = ({ title, file_bytes: bytes }) => {
    const bar = html("i");
    bar.style.setProperty("--share", bytes / largest);
    return html("div", {}, html("dt", {}, title), html("dd", {}, bar, `${formatCount(bytes)} bytes`));
  };
  byId("stack-files").replaceChildren(...files.map(row));
  const [alone, dct, learnt] = files.map((file) => file.file_bytes);
  const share = (other) => `${Math.round((100 * learnt) / other)}%`;
  const verdict = `It needs ${share(alone)} of the bytes of frame by frame, and ${share(dct)} of those of the DCT.`;
  const harm = " The wrong basis is worse than none: the DCT spreads the detail of a few bands over every component.";
  setText("stack-verdict", dct > alone ? verdict + harm : verdict);
}

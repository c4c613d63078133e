// Part 2: one layer at a time, and the running sum.

import { choices, Slider } from "../../../web/controls.js";
import { byId, html, setText } from "../../../web/dom.js";
import { formatRounded } from "../../../web/numbers.js";
import { range } from "./arithmetic.js";
import { OuterProduct } from "./outer-product.js";
import { paintPlanes } from "./paint.js";

const LAYERS_IN_STRIP = 6;

export function startLayers(model) {
  const { width, height } = model;
  const big = new OuterProduct(byId("layer"));
  const last = Math.max(1, ...model.sums.map(({ factors }) => factors.s.filter((sigma) => sigma > 0).length));
  let layers;

  const showLayer = (product, i) => product.show(layers.factors.u[i - 1], layers.factors.v[i - 1]);
  const sigma = (i) => formatRounded(layers.factors.s[i - 1]);

  function show(i) {
    paintPlanes(byId("sum-before"), width, height, [layers.at(i - 1)]);
    paintPlanes(byId("sum-after"), width, height, [layers.at(i)]);
    showLayer(big, i);
    setText("layer-sigma", sigma(i));
    for (const [index, button] of [...byId("layer-strip").children].entries()) button.ariaPressed = index + 1 === i;
  }
  const slider = new Slider(byId("layer-slider"), { name: "Layer", symbol: "i", first: 1, last, onChange: show });

  function thumbnail(i) {
    const holder = html("div");
    showLayer(new OuterProduct(holder), i);
    const label = html("span", {}, html("var", {}, "σ"), html("sub", {}, i), ` = ${sigma(i)}`);
    const button = html("button", { class: "tile" }, holder, label);
    button.addEventListener("click", () => slider.choose(i));
    return button;
  }

  slider.show(Math.min(2, last));
  choices(byId("layer-channel"), model.channelNames, (channel) => {
    layers = model.sums[channel].twin();
    byId("layer-strip").replaceChildren(...range(Math.min(LAYERS_IN_STRIP, last), 1).map(thumbnail));
    show(slider.value);
  })(model.mainChannel);
}

// Part 2: one layer at a time, and the running sum.

const LAYERS_IN_STRIP = 6;

function startLayers(model) {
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
    [...byId("layer-strip").children].forEach((button, index) => button.setAttribute("aria-pressed", index + 1 === i));
  }
  const slider = new RankSlider(byId("layer-slider"), { name: "Layer", symbol: "i", first: 1, last, onChange: show });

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
    show(slider.rank);
  })(model.mainChannel);
}

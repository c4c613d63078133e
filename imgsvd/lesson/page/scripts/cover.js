// The first screen: rank 1, and the switch between light and dark.

function startCover(model) {
  const layer = new OuterProduct(byId("cover-layer"));
  const factors = model.sums.map((layers) => layers.factors);
  paintPlanes(layer.canvas, model.width, model.height, model.sums.map((layers) => layers.at(1)));
  layer.showEdges(factors.map(({ u }) => u[0]), factors.map(({ v }) => v[0]));

  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  });
}

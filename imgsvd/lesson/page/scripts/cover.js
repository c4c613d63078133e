// The first screen: rank 1.

import { byId } from "../../../web/dom.js";
import { OuterProduct } from "./outer-product.js";
import { paintPlanes } from "./paint.js";

export function startCover(model) {
  const layer = new OuterProduct(byId("cover-layer"));
  const factors = model.sums.map((layers) => layers.factors);
  paintPlanes(layer.canvas, model.width, model.height, model.sums.map((layers) => layers.at(1)));
  layer.showEdges(factors.map(({ u }) => u[0]), factors.map(({ v }) => v[0]));
}

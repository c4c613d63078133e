// Part 6: the picture with its rows compressed (UᵀA) and with its columns compressed (AV).

import { Slider } from "../../../web/controls.js";
import { byId, setText } from "../../../web/dom.js";
import { clamp } from "../../../web/numbers.js";
import { formatShape } from "./arithmetic.js";
import { fullContrast, paintPlanes, paintSigned } from "./paint.js";

export function startStrips(model) {
  const { width, height } = model;
  const layers = model.sums[model.mainChannel].twin();
  const last = clamp(Math.floor(model.fullRank / 4), 1, 100); // what fits beside the picture
  // UᵀA = ΣVᵀ and AV = UΣ, so at full contrast the strips are the singular vectors.
  const u = layers.factors.u.slice(0, last).map(fullContrast), v = layers.factors.v.slice(0, last).map(fullContrast);

  function show(rank) {
    paintPlanes(byId("strips-picture"), width, height, [layers.at(rank)]);
    paintSigned(byId("fewer-rows"), width, rank, (i, x) => v[i][x]);
    paintSigned(byId("fewer-columns"), rank, height, (y, i) => u[i][y]);
    byId("strips").style.setProperty("--share", rank / last);
    setText("fewer-rows-size", formatShape(rank, width));
    setText("fewer-columns-size", formatShape(height, rank));
  }
  byId("strips").style.setProperty("--across", clamp(last / width, 1 / 40, 1 / 4));
  byId("strips").style.setProperty("--down", clamp(last / height, 1 / 40, 1 / 4));
  new Slider(byId("strips-slider"), { first: 1, last, onChange: show }).choose(40);
}

// Part 3: the singular values, their cumulative share and the error, all following the main slider.

import { Slider } from "../../../web/controls.js";
import { byId, setText } from "../../../web/dom.js";
import { formatShare, sum } from "./arithmetic.js";
import { linearScale, logScale, numbered, RankChart } from "./chart.js";

export function startSpectrum(lesson, model) {
  const { energy, sigma_share: sigmaShare, error } = lesson.spectrum;
  const last = model.fullRank;
  const onPick = (rank) => model.setRank(rank);
  const slider = new Slider(byId("spectrum-slider"), { last, onChange: onPick });
  const percent = (shares) => numbered(shares.map((share) => 100 * share), 0);
  setText("first-energy", formatShare(energy[1]));
  byId("share-warning").hidden = energy[1] < 0.5 || energy[1] === 1;

  const spectra = lesson.channels.map(({ s }, c) => ({ s, style: model.channelNames[c].toLowerCase() }));
  const sigmas = spectra.flatMap(({ s }) => s);
  const sigmaChart = new RankChart(byId("sigma-chart"), { last, label: "layer i", onPick });
  sigmaChart.show(
    logScale(Math.min(...sigmas.filter((sigma) => sigma > 0)), Math.max(...sigmas)),
    spectra.map(({ s, style }) => ({ points: numbered(s, 1), style, name: style })),
  );
  byId("undrawn-sigmas").hidden = sigmas.every((sigma) => sigmaChart.reaches(sigma));

  const shareChart = new RankChart(byId("share-chart"), { last, label: "rank k", onPick });
  shareChart.show(linearScale(0, 100, "%"), [
    { points: percent(energy), style: "s", name: "of the energy, ∑σ²" },
    { points: percent(sigmaShare), style: "quiet dashed", name: "of ∑σ" },
  ]);

  const errorChart = new RankChart(byId("error-chart"), { last, label: "rank k", onPick });
  errorChart.show(linearScale(0, 100 * error[1] || 100, "%"), [
    { points: percent(error).slice(error[1] ? 1 : 0), style: "s", name: "Eckart–Young" },
    { points: lesson.ladder.map((rung) => [rung.rank, 100 * rung.error]), style: "ink", name: "measured", dots: true },
  ]);

  const preview = byId("spectrum-preview");
  Object.assign(preview, { width: Math.ceil(model.width / 3), height: Math.ceil(model.height / 3) });
  model.onRank((rank) => {
    const measured = measuredError(model);
    slider.show(rank);
    preview.getContext("2d").drawImage(byId("approximation"), 0, 0, preview.width, preview.height);
    sigmaChart.mark(rank, spectra.map(({ s, style }) => ({ value: s[rank - 1], style })));
    shareChart.mark(rank, [{ value: 100 * energy[rank], style: "s" }]);
    errorChart.mark(rank, rank ? [{ value: 100 * measured, style: "ink" }] : []);
    setText("error-predicted", `${(100 * error[rank]).toFixed(2)}%`);
    setText("error-measured", `${(100 * measured).toFixed(2)}%`);
  });
}

/** ‖A − Aₖ‖ / ‖A‖ from the pixels, without using the singular values. */
function measuredError({ originals, planes, energy }) {
  const squares = planes.map((plane, channel) => {
    const original = originals[channel];
    let total = 0;
    for (let i = 0; i < plane.length; i++) {
      const difference = original[i] - plane[i];
      total += difference * difference;
    }
    return total;
  });
  return energy ? Math.sqrt(sum(squares) / energy) : 0;
}

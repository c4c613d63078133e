// Part 5: a noisy picture cut to a rank, starting at the one that the threshold picks.

import { choices, Slider } from "../../../web/controls.js";
import { byId, setText } from "../../../web/dom.js";
import { formatPsnr } from "./arithmetic.js";
import { numbered, RankChart } from "./chart.js";
import { LayerSum } from "./layer-sum.js";
import { paintPlanes } from "./paint.js";
import { linearScale, logScale } from "./scales.js";

export function startDenoising({ clean, clean_sigmas: cleanSigmas, trials }) {
  const { width, height } = clean;
  const last = cleanSigmas.length;
  const sums = trials.map(({ factors }) => new LayerSum(factors));
  let trial, layers;
  paintPlanes(byId("clean"), width, height, [clean.values]);
  setText("clean-size", `${height}\u00a0rows × ${width}\u00a0columns`);

  const slider = new Slider(byId("denoise-slider"), { last, onChange: show });
  const onPick = (rank) => slider.choose(rank);
  const sigmaChart = new RankChart(byId("noise-chart"), { last, label: "layer i", onPick });
  const gainChart = new RankChart(byId("gain-chart"), { last, label: "rank k", onPick });
  const level = (value) => [[0, value], [last, value]];

  function show(rank) {
    paintPlanes(byId("denoised"), width, height, [layers.at(rank)]);
    setText("denoised-rank", rank);
    setText("denoised-psnr", formatPsnr(trial.psnr[rank]));
    sigmaChart.mark(rank, [{ value: trial.factors.s[rank - 1], style: "s" }]);
    gainChart.mark(rank, [{ value: trial.psnr[rank], style: "s" }]);
  }

  const labels = trials.map(({ noise }) => `η = ${noise}`);
  choices(byId("noise-level"), labels, (index) => {
    trial = trials[index];
    layers = sums[index];
    const { factors: { s }, psnr: psnrs } = trial;
    paintPlanes(byId("noisy"), width, height, [layers.at(last)]);
    setText("noisy-psnr", formatPsnr(psnrs[last]));

    sigmaChart.show(logScale(trial.threshold / 30, Math.max(s[0], trial.threshold)), [
      { points: numbered(cleanSigmas, 1), style: "quiet", name: "clean" },
      { points: numbered(s, 1), style: "s", name: "noisy" },
      { points: level(trial.threshold), style: "ink dashed", name: "threshold" },
    ]);
    const finite = psnrs.slice(1).filter(Number.isFinite);
    gainChart.show(linearScale(Math.min(...finite, 100), Math.max(...finite, 0), " dB"), [
      { points: numbered(psnrs, 0).slice(1), style: "s", name: "cut to rank k" },
      { points: level(psnrs[last]), style: "quiet dashed", name: "noisy" },
      { points: [[trial.rank, psnrs[trial.rank]]], style: "ink", name: "the threshold’s pick", dots: true },
    ]);

    const best = psnrs.indexOf(Math.max(...psnrs));
    const hindsight = `With hindsight the best is rank ${best}, at ${formatPsnr(psnrs[best])}.`;
    setText(
      "denoise-verdict",
      `Without seeing the clean picture, the threshold picks rank ${trial.rank}: ` +
        `${formatPsnr(psnrs[last])} before, ${formatPsnr(psnrs[trial.rank])} after. ` +
        (best === trial.rank ? "No rank does better." : hindsight),
    );
    slider.choose(trial.rank);
  })(1);
}

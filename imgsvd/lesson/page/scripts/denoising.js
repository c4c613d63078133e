// Part 5: a noisy picture cut to a rank, starting at the one that the threshold picks.

import { choices, Slider } from "../../../web/controls.js";
import { byId, setText } from "../../../web/dom.js";
import { formatPsnr } from "./arithmetic.js";
import { linearScale, logScale, numbered, RankChart } from "./chart.js";
import { LayerSum } from "./model.js";
import { paintPlanes } from "./paint.js";

export function startDenoising({ clean, clean_sigmas: cleanSigmas, copies }) {
  const { width, height } = clean;
  const last = cleanSigmas.length;
  const sums = copies.map(({ factors }) => new LayerSum(factors));
  let noisy, layers;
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
    setText("denoised-psnr", formatPsnr(noisy.psnr[rank]));
    sigmaChart.mark(rank, [{ value: noisy.factors.s[rank - 1], style: "s" }]);
    gainChart.mark(rank, [{ value: noisy.psnr[rank], style: "s" }]);
  }

  const labels = copies.map(({ noise }) => `η = ${noise}`);
  choices(byId("noise-level"), labels, (index) => {
    noisy = copies[index];
    layers = sums[index];
    const { factors: { s }, psnr: psnrs } = noisy;
    paintPlanes(byId("noisy"), width, height, [layers.at(last)]);
    setText("noisy-psnr", formatPsnr(psnrs[last]));

    sigmaChart.show(logScale(noisy.threshold / 30, Math.max(s[0], noisy.threshold)), [
      { points: numbered(cleanSigmas, 1), style: "quiet", name: "clean" },
      { points: numbered(s, 1), style: "s", name: "noisy" },
      { points: level(noisy.threshold), style: "ink dashed", name: "threshold" },
    ]);
    const finite = psnrs.slice(1).filter(Number.isFinite);
    gainChart.show(linearScale(Math.min(...finite, 100), Math.max(...finite, 0), " dB"), [
      { points: numbered(psnrs, 0).slice(1), style: "s", name: "cut to rank k" },
      { points: level(psnrs[last]), style: "quiet dashed", name: "noisy" },
      { points: [[noisy.rank, psnrs[noisy.rank]]], style: "ink", name: "the threshold’s pick", dots: true },
    ]);

    const best = psnrs.indexOf(Math.max(...psnrs));
    const hindsight = `With hindsight the best is rank ${best}, at ${formatPsnr(psnrs[best])}.`;
    setText(
      "denoise-verdict",
      `Without seeing the clean picture, the threshold picks rank ${noisy.rank}: ` +
        `${formatPsnr(psnrs[last])} before, ${formatPsnr(psnrs[noisy.rank])} after. ` +
        (best === noisy.rank ? "No rank does better." : hindsight),
    );
    slider.choose(noisy.rank);
  })(1);
}

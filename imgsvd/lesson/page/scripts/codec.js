// Part 7: the picture's patch bases beside the DCT, and three files at one budget.

import { choices } from "../../../web/controls.js";
import { byId, html, setText } from "../../../web/dom.js";
import { formatBytes, formatCount } from "../../../web/numbers.js";
import { formatPsnr, formatShape } from "./arithmetic.js";
import { setShape } from "./elements.js";
import { fullContrast, paintSigned } from "./paint.js";
import { basesVerdict, contestVerdict, overallVerdicts } from "./verdicts.js";

function basisFigure(title, side, { u, v, psnr }) {
  const pattern = (column, row) => {
    const canvas = html("canvas");
    paintSigned(canvas, side, side, (y, x) => column[y] * row[x]);
    return canvas;
  };
  const patterns = u.map(fullContrast).flatMap((column) => v.map(fullContrast).map((row) => pattern(column, row)));
  return html(
    "figure",
    {},
    html("div", { class: "patterns", role: "img", "aria-label": title }, ...patterns),
    html("figcaption", {}, html("strong", {}, title), html("br"), formatPsnr(psnr)),
  );
}

export function startCodec({ bases, contest }) {
  choices(byId("basis-side"), bases.map(({ side }) => formatShape(side, side)), (index) => {
    const { side, learnt, dct } = bases[index];
    const figures = [basisFigure("This picture’s SVD", side, learnt), basisFigure("The DCT", side, dct)];
    byId("bases").replaceChildren(...figures);
    setText("bases-verdict", basesVerdict(bases[index]));
  })(0);

  const panel = (detail, title, ...lines) =>
    html(
      "figure",
      {},
      html("div", { class: "picture" }, detail ? html("img", { src: detail.url, alt: title }) : ""),
      html("figcaption", {}, html("strong", {}, title), ...lines.flatMap((line) => [html("br"), line])),
    );
  const entryPanel = ({ title, detail, file_bytes: bytes, psnr }) =>
    panel(detail, title, detail ? `${formatCount(bytes)} bytes · ${formatPsnr(psnr)}` : "does not fit");

  setShape(byId("contest"), contest.original.width, contest.original.height);
  choices(byId("budget"), contest.rounds.map(({ budget }) => formatBytes(budget)), (index) => {
    const { entries } = contest.rounds[index];
    byId("contest").replaceChildren(panel(contest.original, "Original"), ...entries.map(entryPanel));
    setText("contest-verdict", contestVerdict(contest.rounds[index]));
  })(0);

  const [ending, lookingBack] = overallVerdicts({ bases, contest });
  setText("codec-verdict", ending);
  setText("codec-recalled", lookingBack);
}

// Part 7: the picture's patch bases beside the DCT, and three files at one budget.

import { choices } from "../../../web/controls.js";
import { byId, html, setText } from "../../../web/dom.js";
import { formatBytes, formatCount } from "../../../web/numbers.js";
import { formatPsnr, formatShape } from "./arithmetic.js";
import { pictureFigure, setShape } from "./elements.js";
import { paintOuterProduct } from "./paint.js";

function basisFigure(title, { u, v, psnr }) {
  const patterns = u.flatMap((column) => v.map((row) => paintOuterProduct(html("canvas"), column, row)));
  const grid = html("div", { class: "patterns", role: "img", "aria-label": title }, ...patterns);
  return html("figure", {}, grid, html("figcaption", {}, html("strong", {}, title), html("br"), formatPsnr(psnr)));
}

export function startCodec({ bases, contest }) {
  choices(byId("basis-side"), bases.map(({ side }) => formatShape(side, side)), (index) => {
    const { learnt, dct } = bases[index];
    byId("bases").replaceChildren(basisFigure("This picture’s SVD", learnt), basisFigure("The DCT", dct));
    setText("bases-verdict", basesVerdict(bases[index]));
  })(0);

  const panel = (detail, title, ...more) =>
    pictureFigure(detail ? html("img", { src: detail.url, alt: title }) : "", html("strong", {}, title), ...more);
  const entryPanel = ({ title, detail, file_bytes: bytes, psnr }) =>
    panel(detail, title, html("br"), detail ? `${formatCount(bytes)} bytes · ${formatPsnr(psnr)}` : "does not fit");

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

// Each sentence about the reader's picture is chosen by what was measured on it.
const CLEAR_GAIN = 1; // dB

/** By how many dB the picture's own basis beats the DCT. Two exact results are a draw. */
const basisGain = ({ learnt, dct }) => learnt.psnr - dct.psnr || 0;

const ownBasisWins = (bases) => basisGain(bases) > CLEAR_GAIN;

/** Whether one file is better than another. Of two exact files, the smaller is. */
function beats(one, other) {
  if (!one.detail || !other.detail) return Boolean(one.detail);
  return one.psnr === other.psnr ? one.file_bytes < other.file_bytes : one.psnr > other.psnr;
}

const rankFileWins = ({ entries: [rankFile, ...others] }) => others.every((other) => beats(rankFile, other));

function basesVerdict(bases) {
  if (ownBasisWins(bases)) return "At this size the picture’s own basis wins: it has a pattern that the DCT misses.";
  if (basisGain(bases) >= -CLEAR_GAIN) return "At this size the two do about equally well.";
  return "At this size the DCT wins. The SVD is best if all patches keep the same weights; here each chooses.";
}

function contestVerdict(round) {
  const [rankFile, jpeg, patches] = round.entries;
  if (rankFileWins(round)) return "At this budget the rank file wins.";
  if (!rankFile.detail) return "At this budget no rank file fits.";
  if (beats(rankFile, jpeg)) return "At this budget the rank file beats JPEG, but not the patch codec.";
  return `At this budget the rank file loses to ${beats(patches, rankFile) ? "both" : "JPEG"}.`;
}

/** The sentence that ends part 7, and the one with which part 8 looks back on it. */
function overallVerdicts({ bases, contest }) {
  if (contest.rounds.some(rankFileWins)) {
    return [
      "So on this picture the SVD can win outright, as few layers hold it. Photos are not like that, but some data is.",
      "Part 7’s picture is an exception: the SVD won there too.",
    ];
  }
  if (bases.some(ownBasisWins) || contest.rounds.some(({ entries: [rankFile, jpeg] }) => beats(rankFile, jpeg))) {
    return [
      "So on this picture the SVD wins some comparisons, but does not give the best file. On other data it does.",
      "The picture in part 7 lay in between: the SVD won some of its comparisons.",
    ];
  }
  return [
    "So on this picture, as on most photos, the SVD adds little to a good fixed basis. On other data it adds a lot.",
    "On the picture in part 7, the SVD did little or no better than the DCT.",
  ];
}

// Part 7: the picture's patch bases, and three files at one budget.

function startCodec({ bases, contest }) {
  choices(byId("basis-side"), bases.map(({ side }) => formatShape(side, side)), (index) => {
    const { side, u, v } = bases[index];
    const pattern = (column, row) => {
      const canvas = html("canvas");
      paintSigned(canvas, side, side, (y, x) => column[y] * row[x]);
      return canvas;
    };
    byId("basis").replaceChildren(...u.map(fullContrast).flatMap((c) => v.map(fullContrast).map((r) => pattern(c, r))));
  })(1);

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
  })(0);
}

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

  const panel = (src, title, ...lines) =>
    html(
      "figure",
      {},
      html("div", { class: "picture" }, src ? html("img", { src, alt: title }) : ""),
      html("figcaption", {}, html("strong", {}, title), ...lines.flatMap((line) => [html("br"), line])),
    );
  const entryPanel = ({ title, detail, file_bytes: bytes, psnr }) =>
    detail ? panel(detail.url, title, `${formatCount(bytes)} bytes · ${formatPsnr(psnr)}`) : panel(null, title, "does not fit");

  setShape(byId("contest"), contest.original.width, contest.original.height);
  choices(byId("budget"), contest.rounds.map(({ budget }) => formatBytes(budget)), (index) => {
    byId("contest").replaceChildren(panel(contest.original.url, "Original"), ...contest.rounds[index].entries.map(entryPanel));
  })(0);
}

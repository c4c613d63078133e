// Part 6: the pixels as a cloud in space, with its principal axes; and PCA of the rows and of the columns.

import { Slider } from "../../../web/controls.js";
import { byId, html, onArrows, setText } from "../../../web/dom.js";
import { clamp } from "../../../web/numbers.js";
import { formatShape, formatShare, range } from "./arithmetic.js";
import { onDrag, pictureFigure } from "./elements.js";
import { fullContrast, paintPlanes, paintSigned } from "./paint.js";

const CUBE_SIDE = 0.55; // of the canvas, so that the cube's diagonal, √3 times as long, fits at every angle

export function startCloud(cloud) {
  const canvas = byId("cloud");
  const view = { turn: -0.25, tilt: 0.35 };
  const draw = () => drawCloud(canvas, cloud, view);
  function move(across, down) {
    view.turn += across;
    view.tilt = clamp(view.tilt + down, -1.5, 1.5);
    draw();
  }

  let previous;
  onDrag(canvas, (event) => {
    if (event.type === "pointermove") move((event.x - previous.x) / 120, (event.y - previous.y) / 120);
    previous = event;
  });
  onArrows(canvas, (across, down) => move(across / 10, down / 10));
  new ResizeObserver(draw).observe(canvas);

  for (const [i, { url }] of cloud.planes.entries()) {
    const image = html("img", { src: url, alt: `The picture along axis ${i + 1}` });
    const share = html("strong", {}, formatShare(cloud.shares[i]));
    const axis = html("span", { class: "v" }, html("var", {}, "v"), html("sub", {}, i + 1));
    const entries = cloud.axes[i].map((entry) => entry.toFixed(2).replace("-", "−"));
    const direction = cloud.deviations[i] ? ` = (${entries.join(", ")})` : ": no spread is left";
    byId("planes").append(pictureFigure(image, share, " of the variance", html("br"), axis, direction));
  }
}

function drawCloud(canvas, { points, colours, lines, coordinates }, { turn, tilt }) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const size = Math.min(canvas.width, canvas.height);

  // The first coordinate runs right, the second up and the third toward the reader.
  function project(point) {
    const [x, y, z] = Array.from(point, (value) => ((value - 127.5) / 255) * size * CUBE_SIDE);
    const across = x * Math.cos(turn) + z * Math.sin(turn), toward = z * Math.cos(turn) - x * Math.sin(turn);
    const up = y * Math.cos(tilt) - toward * Math.sin(tilt), depth = y * Math.sin(tilt) + toward * Math.cos(tilt);
    return [canvas.width / 2 + across, canvas.height / 2 - up, depth];
  }
  function line(from, to, colour, width) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width * size, lineCap: "round" });
    pen.beginPath();
    pen.lineTo(...project(from));
    pen.lineTo(...project(to));
    pen.stroke();
  }
  function label(words, point, colour) {
    pen.font = `600 ${size / 26}px system-ui, sans-serif`;
    const [across, down] = project(point), halfWidth = pen.measureText(words).width / 2 + size / 100;
    const x = clamp(across, halfWidth, canvas.width - halfWidth), y = clamp(down, size / 30, canvas.height - size / 30);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    Object.assign(pen, { strokeStyle: "#14161a", lineWidth: size / 130, lineJoin: "round", fillStyle: colour });
    pen.strokeText(words, x, y);
    pen.fillText(words, x, y);
  }

  const corners = [0, 255].flatMap((x) => [0, 255].flatMap((y) => [0, 255].map((z) => [x, y, z])));
  for (const corner of corners) {
    for (const c of range(3)) if (corner[c] === 0) line(corner, corner.with(c, 255), "#ffffff38", 0.002);
  }
  const row = ({ values }, i) => values.subarray(3 * i, 3 * i + 3);
  const dots = range(points.height).map((i) => [row(colours, i), project(row(points, i))]);
  for (const [colour, [x, y]] of dots.sort((a, b) => a[1][2] - b[1][2])) {
    pen.fillStyle = `rgb(${colour.join(" ")})`;
    pen.beginPath();
    pen.arc(x, y, size / 150, 0, 2 * Math.PI);
    pen.fill();
  }
  for (const [c, name] of coordinates.entries()) label(name, [-8, -8, -8].with(c, 272), "#d5d9e0");
  for (const { ends } of lines) line(...ends, "#00b383", 0.006); // thinner than a dot, since a cloud may lie along it
  for (const [i, axis] of lines.entries()) label(`v${"₁₂₃"[i]}`, axis.label, "#5fe3bd");
}

/** The picture with its rows compressed (UᵀA) and with its columns compressed (AV). */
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

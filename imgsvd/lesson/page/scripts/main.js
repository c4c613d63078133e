// Start each part.

import { byId } from "../../../web/dom.js";
import { startThemeSwitch } from "../../../web/theme.js";
import { startCodec } from "./codec.js";
import { startDenoising } from "./denoising.js";
import { setShape } from "./elements.js";
import { startGallery } from "./gallery.js";
import { startLayers } from "./layers.js";
import { startLoupe } from "./loupe.js";
import { PictureModel } from "./model.js";
import { startCloud, startStrips } from "./pca.js";
import { guardCover, startCover, startQuiz } from "./quiz.js";
import { startRank } from "./rank.js";
import { startSpectrum } from "./spectrum.js";
import { startStack } from "./stack.js";
import { unpackLesson } from "./unpack.js";

try {
  startThemeSwitch(byId("theme"));
  guardCover();
  const lesson = await unpackLesson();
  const model = new PictureModel(lesson);
  setShape(document.body, model.width, model.height);
  document.body.classList.add(model.sums.length === 3 ? "colour" : "gray-picture");
  startCover(model);
  await model.complete();

  startLoupe(model);
  startRank(lesson, model);
  startLayers(model);
  startSpectrum(lesson, model);
  startGallery(lesson.gallery);
  startDenoising(lesson.denoising);
  startCloud(lesson.cloud);
  startStrips(model);
  startCodec(lesson);
  startStack(lesson.cube);
  model.setRank(Math.min(10, model.fullRank));
  startQuiz(lesson, model);

  document.body.classList.add("ready");
  // The parts have only now got their heights.
  byId(location.hash.slice(1))?.scrollIntoView({ behavior: "instant" });
} catch (error) {
  byId("failure").hidden = false;
  throw error;
}

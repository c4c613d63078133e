// Start each part. The builder joins the scripts into one module, this one last.

try {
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
  model.setRank(Math.min(10, model.fullRank));
  startQuiz(lesson, model);

  document.body.classList.add("ready");
  // The parts have only now got their heights.
  byId(location.hash.slice(1))?.scrollIntoView({ behavior: "instant" });
} catch (error) {
  byId("failure").hidden = false;
  throw error;
}

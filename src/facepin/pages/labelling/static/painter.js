// Drawing the photo, its faces and the magnifier.

import * as faces from "./faces.js";
import * as boxes from "./shared/boxes.js";

const MAGNIFICATION = 3;
const SMALLEST_WITH_POINTS = 40; // screen pixels
const DOUBTFUL_BELOW = 0.5;

const style = getComputedStyle(document.documentElement);
const [PROPOSED, CONFIRMED, SELECTED, DOUBTFUL] = [
  "proposed",
  "confirmed",
  "selected",
  "doubtful",
].map((name) => style.getPropertyValue(`--${name}`));

// With `bare`, only the photo.
export function paint(editor, pointer, magnifier, bare) {
  const { view, image, scheme, face } = editor;
  const spot = (editor.placing && !pointer.gestures.busy && pointer.at) || editor.position;
  view.drawPhoto(image);
  magnifier.scale = Math.max(1, Math.min(40, view.scale * MAGNIFICATION));
  if (spot) magnifier.centreOn(spot);
  magnifier.drawPhoto(spot && image);
  if (bare || !image) return;
  editor.faces.forEach(
    (other, index) => other !== face && drawOtherFace(view, other, index, scheme),
  );
  if (face) drawSelectedFace(view, face, scheme, editor.point);
  if (pointer.box) view.drawBox(pointer.box, SELECTED, { dashed: true });
  if (!pointer.gestures.busy) drawHoveredName(editor, pointer.target);
  if (face && spot) {
    const point = spot === pointer.at ? editor.pending : editor.point;
    drawPoints(magnifier, face, 4, point);
    drawCrosshair(magnifier, spot);
    magnifier.drawTag(scheme.points[point], [0, 0]);
  }
}

const colourOf = (face) => (faces.isConfirmed(face) ? CONFIRMED : PROPOSED);

function drawOtherFace(view, face, index, scheme) {
  const box = faces.bounds(face);
  const [left, top] = view.toScreen(box);
  const width = boxes.sides(box)[0] * view.scale;
  view.drawBox(box, colourOf(face), { dashed: !faces.isConfirmed(face) });
  if (width > SMALLEST_WITH_POINTS / 3)
    view.drawTag(index + 1, [left - 1, top - 19], colourOf(face));
  if (width > SMALLEST_WITH_POINTS) {
    drawEdges(view, face, scheme);
    drawPoints(view, face, 2);
  }
}

function drawSelectedFace(view, face, scheme, point) {
  const box = faces.bounds(face);
  const isLarge = Math.max(...boxes.sides(box)) * view.scale > SMALLEST_WITH_POINTS;
  if (face.box || !isLarge) {
    view.drawBox(box, SELECTED, { dashed: !faces.isConfirmed(face), handles: isLarge });
  }
  drawEdges(view, face, scheme);
  drawPoints(view, face, isLarge ? (scheme.points.length > 30 ? 3.5 : 4.5) : 1);
  const position = faces.position(face, point);
  if (position && isLarge) view.drawDot(view.toScreen(position), 10, SELECTED, false);
}

function drawEdges(view, face, scheme) {
  const ends = scheme.edges.map((edge) => edge.map((i) => face.landmarks?.[i]));
  const lines = ends.filter((pair) => pair.every(Boolean));
  const onScreen = lines.map((pair) => pair.map((point) => view.toScreen(point)));
  view.drawLines(onScreen, "#ffffff90", 1, false);
}

function drawPoints(view, face, radius, skipped) {
  face.landmarks?.forEach((point, i) => {
    const position = faces.position(face, i);
    if (!position || i === skipped) return;
    const [x, y] = view.toScreen(position);
    if (point) {
      const doubtful = !faces.isConfirmed(face) && face.confidence?.[i] < DOUBTFUL_BELOW;
      view.drawDot([x, y], radius, doubtful ? DOUBTFUL : colourOf(face));
    } else {
      const reach = radius + 1;
      const diagonal = (slope) => [-reach, reach].map((step) => [x + step, y + slope * step]);
      view.drawLines([diagonal(1), diagonal(-1)], "#d5dae2", 1.5);
    }
  });
}

function drawHoveredName({ view, scheme, faces: all }, target) {
  const point = all[target?.faceIndex]?.landmarks?.[target.point];
  if (!point) return;
  const [x, y] = view.toScreen(point);
  view.drawTag(scheme.points[target.point], [x + 12, y - 30]);
}

// Open in the middle, so that it does not cover the very spot.
function drawCrosshair(view, spot) {
  const [x, y] = view.toScreen(spot);
  const arm = (dx, dy) => [4, 26].map((step) => [x + step * dx, y + step * dy]);
  view.drawLines([arm(1, 0), arm(-1, 0), arm(0, 1), arm(0, -1)], SELECTED, 1.2);
}

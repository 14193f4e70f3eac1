// Faces as the labels file has them. A point is [x, y] or null; `hidden` maps the number of a
// hidden point to where it last was, and a proposal's other null points are still to be placed.

import * as boxes from "./shared/boxes.js";

// What a model adds to a face that it found, which no longer holds once someone has corrected it.
const MODEL_KEYS = ["confidence", "pose", "depth", "gaze", "expressions", "visibility", "score"];

const rounded = (values) => values.map((value) => Math.round(value * 100) / 100);

export const isConfirmed = (face) => !face.model_labelled;

export const hasHandWork = (face) => isConfirmed(face) || Boolean(face.edited);

export const isHidden = (face, i) =>
  !face.landmarks?.[i] && (isConfirmed(face) || i in (face.hidden ?? {}));

export const isWaiting = (face, i) => !face.landmarks?.[i] && !isHidden(face, i);

export const position = (face, i) => face.landmarks?.[i] ?? face.hidden?.[i];

export function confidence(face) {
  const points = Array.isArray(face.confidence) && face.confidence.length ? face.confidence : [1];
  return ((face.score ?? 1) * points.reduce((a, b) => a + b)) / points.length;
}

export const clarity = (face) => Math.min(...boxes.sides(bounds(face))) * confidence(face);

export function bounds(face) {
  if (face.box) return boxes.around(boxes.corners(face.box));
  const points = face.landmarks.map((_, i) => position(face, i)).filter(Boolean);
  return boxes.around(points.length ? points : [[0, 0]]);
}

// As `bounds`, but with some area even if the face's points lie in a line.
export const extent = (face) => boxes.grown(bounds(face), 4);

// The functions below are the user's edits, and change `face`.

export function place(face, i, point, count) {
  face.landmarks ??= Array(count).fill(null);
  face.landmarks[i] = rounded(point);
  if (Array.isArray(face.confidence)) face.confidence[i] = 1;
  if (face.hidden) delete face.hidden[i];
  if (face.hidden && !Object.keys(face.hidden).length) delete face.hidden;
  markEdited(face);
}

export function hide(face, i, count) {
  face.landmarks ??= Array(count).fill(null);
  face.hidden = { ...face.hidden, [i]: face.landmarks[i] };
  face.landmarks[i] = null;
  markEdited(face);
}

export function resize(face, box) {
  face.box = rounded(box);
  markEdited(face);
}

export function shift(face, offset) {
  const moved = (values) => values && rounded(values.map((value, i) => value + offset[i % 2]));
  face.box = moved(face.box);
  if (face.landmarks) face.landmarks = face.landmarks.map(moved);
  for (const i in face.hidden) face.hidden[i] = moved(face.hidden[i]);
  markEdited(face);
}

export function markEdited(face) {
  if (!isConfirmed(face)) face.edited = true;
}

export function confirm(face) {
  if (isConfirmed(face)) return;
  for (const key of [...MODEL_KEYS, "model_labelled", "edited"]) delete face[key];
}

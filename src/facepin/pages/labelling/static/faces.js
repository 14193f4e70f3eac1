// Faces as the labels file has them. A point is [x, y] or null; `hidden` maps the number of a
// hidden point to where it last was, and a proposal's other null points are still to be placed.

const hundredths = (value) => Math.round(value * 100) / 100;

export const isConfirmed = (face) => !face.model_labelled;

export const isHidden = (face, i) =>
  !face.landmarks?.[i] && (isConfirmed(face) || i in (face.hidden ?? {}));

export const isWaiting = (face, i) => !face.landmarks?.[i] && !isHidden(face, i);

export const position = (face, i) => face.landmarks?.[i] ?? face.hidden?.[i];

export const sureness = (face) => {
  const known = Array.isArray(face.confidence) && face.confidence.length ? face.confidence : [1];
  return ((face.score ?? 1) * known.reduce((a, b) => a + b)) / known.length;
};

export function bounds(face) {
  if (face.box) return face.box;
  const points = face.landmarks.map((_, i) => position(face, i)).filter(Boolean);
  if (!points.length) return [0, 0, 0, 0];
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export function place(face, i, point, count) {
  face.landmarks ??= Array(count).fill(null);
  face.landmarks[i] = point.map(hundredths);
  if (Array.isArray(face.confidence)) face.confidence[i] = 1;
  if (face.hidden) delete face.hidden[i];
  if (face.hidden && !Object.keys(face.hidden).length) delete face.hidden;
}

export function hide(face, i, count) {
  face.landmarks ??= Array(count).fill(null);
  face.hidden = { ...face.hidden, [i]: face.landmarks[i] };
  face.landmarks[i] = null;
}

export function shift(face, [dx, dy]) {
  const moved = (point) => point && [hundredths(point[0] + dx), hundredths(point[1] + dy)];
  if (face.box) face.box = [...moved(face.box.slice(0, 2)), ...moved(face.box.slice(2))];
  if (face.landmarks) face.landmarks = face.landmarks.map(moved);
  for (const i in face.hidden) face.hidden[i] = moved(face.hidden[i]);
}

export function confirm(face) {
  for (const key of ["model_labelled", "score", "confidence"]) delete face[key];
}

export const boxBetween = ([ax, ay], [bx, by]) =>
  [Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)].map(hundredths);

export const corners = ([x0, y0, x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];

export const contains = ([x0, y0, x1, y1], [x, y], margin = 0) =>
  x >= x0 - margin && x <= x1 + margin && y >= y0 - margin && y <= y1 + margin;

export const centre = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

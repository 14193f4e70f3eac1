// Points as [x, y] and boxes as [x0, y0, x1, y1].

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const centre = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];

export const sides = ([x0, y0, x1, y1]) => [x1 - x0, y1 - y0];

export const area = ([x0, y0, x1, y1]) => Math.max(0, x1 - x0) * Math.max(0, y1 - y0);

export const grown = ([x0, y0, x1, y1], by) => [x0 - by, y0 - by, x1 + by, y1 + by];

export const contains = ([x0, y0, x1, y1], [x, y]) => x >= x0 && x <= x1 && y >= y0 && y <= y1;

export const corners = ([x0, y0, x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];

export function around(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

// It ends before it starts if the two do not meet.
export const intersection = (a, b) =>
  a.map((edge, i) => (i < 2 ? Math.max(edge, b[i]) : Math.min(edge, b[i])));

export function iou(a, b) {
  const shared = area(intersection(a, b));
  return shared && shared / (area(a) + area(b) - shared);
}

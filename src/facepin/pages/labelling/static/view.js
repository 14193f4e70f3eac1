// A canvas that shows part of a photo. Photo coordinates put (0, 0) at the first pixel's centre.

import { bounds, centre, corners, isConfirmed, position } from "./faces.js";

const COLOURS = {
  proposed: "#ffb03b",
  confirmed: "#4ade80",
  selected: "#5cc8ff",
  doubt: "#ff5449",
};
const LEAST_SCALE = 0.01,
  MOST_SCALE = 80;

export class View {
  centre = [0, 0];
  scale = 1; // screen pixels to one of the photo's

  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  toScreen(point) {
    return this.size.map((side, axis) => side / 2 + (point[axis] - this.centre[axis]) * this.scale);
  }

  toPhoto({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const spot = [clientX - left, clientY - top];
    return this.size.map((side, axis) => this.centre[axis] + (spot[axis] - side / 2) / this.scale);
  }

  fit(box, margin) {
    const [width, height] = this.size;
    this.centre = centre(box);
    this.scale = 1;
    this.zoom(Math.min(width / (box[2] - box[0] + 8), height / (box[3] - box[1] + 8)) / margin);
  }

  zoom(factor, fixed = this.centre) {
    const scale = Math.min(MOST_SCALE, Math.max(LEAST_SCALE, this.scale * factor));
    this.centre = fixed.map(
      (value, axis) => value + ((this.centre[axis] - value) * this.scale) / scale,
    );
    this.scale = scale;
  }

  reveal(point) {
    const spot = this.toScreen(point);
    if (this.size.some((side, axis) => spot[axis] < 20 || spot[axis] > side - 20))
      this.centre = [...point];
  }

  drawPhoto(image) {
    const { canvas, context, size } = this;
    [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    context.scale(devicePixelRatio, devicePixelRatio);
    if (!image) return;
    context.drawImage(
      image,
      ...this.toScreen([-0.5, -0.5]),
      image.width * this.scale,
      image.height * this.scale,
    );
  }

  // `selected` is the number of its selected point, or null if the face itself is not selected.
  drawFace(face, scheme, selected) {
    const colour = isConfirmed(face) ? COLOURS.confirmed : COLOURS.proposed;
    const active = selected !== null,
      box = bounds(face);
    this.context.globalAlpha = active ? 1 : 0.6;
    if (face.box || !active) this.drawBox(box, colour, !isConfirmed(face));
    if (face.box && active) {
      this.context.fillStyle = colour;
      for (const [x, y] of corners(box).map((corner) => this.toScreen(corner)))
        this.context.fillRect(x - 4, y - 4, 8, 8);
    }
    if (active || (box[2] - box[0]) * this.scale > 40) this.drawPoints(face, scheme, selected);
    this.context.globalAlpha = 1;
  }

  drawPoints(face, scheme, selected, skipped = null) {
    const { context } = this,
      points = face.landmarks ?? [];
    const spots = points.map((_, i) => position(face, i) && this.toScreen(position(face, i)));
    context.beginPath();
    for (const [a, b] of scheme.edges) {
      if (!points[a] || !points[b] || skipped !== null) continue;
      context.moveTo(...spots[a]);
      context.lineTo(...spots[b]);
    }
    this.#stroke("#ffffff90", 1);
    const radius = selected === null ? 2 : points.length > 30 ? 3.5 : 4.5;
    spots.forEach((spot, i) => {
      if (!spot || i === skipped) return;
      if (!points[i]) return this.#cross(spot, radius + 1);
      const doubtful = face.confidence?.[i] < 0.5;
      context.fillStyle = isConfirmed(face)
        ? COLOURS.confirmed
        : doubtful
          ? COLOURS.doubt
          : COLOURS.proposed;
      this.#circle(spot, radius);
      context.fill();
      this.#stroke("#000c", 1);
    });
    if (spots[selected] && skipped === null) {
      this.#circle(spots[selected], 10);
      this.#stroke("#000a", 4);
      this.#stroke(COLOURS.selected, 2);
    }
  }

  drawBox(box, colour = COLOURS.selected, dashed = true) {
    const [x0, y0] = this.toScreen(box.slice(0, 2)),
      [x1, y1] = this.toScreen(box.slice(2));
    this.context.beginPath();
    this.context.rect(x0, y0, x1 - x0, y1 - y0);
    this.context.setLineDash(dashed ? [7, 5] : []);
    this.#stroke(colour, 1.5);
    this.context.setLineDash([]);
  }

  drawName(text, [x, y]) {
    const { context } = this;
    context.font = "600 13px system-ui, sans-serif";
    context.fillStyle = "#000b";
    context.fillRect(x, y, context.measureText(text).width + 10, 20);
    context.fillStyle = "#fff";
    context.fillText(text, x + 5, y + 15);
  }

  // Open in the middle, so that it does not cover the very spot.
  drawCrosshair(point) {
    const { context } = this,
      [x, y] = this.toScreen(point);
    context.beginPath();
    for (const [dx, dy] of [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ]) {
      context.moveTo(x + 4 * dx, y + 4 * dy);
      context.lineTo(x + 26 * dx, y + 26 * dy);
    }
    this.#stroke("#000a", 3);
    this.#stroke(COLOURS.selected, 1.2);
  }

  #cross([x, y], reach) {
    this.context.beginPath();
    for (const slope of [1, -1]) {
      this.context.moveTo(x - reach, y - reach * slope);
      this.context.lineTo(x + reach, y + reach * slope);
    }
    this.#stroke("#000a", 4);
    this.#stroke("#d5dae2", 1.5);
  }

  #circle([x, y], radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
  }

  #stroke(colour, width) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width });
    this.context.stroke();
  }
}

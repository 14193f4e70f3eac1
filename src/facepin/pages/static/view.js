// A canvas that shows part of a picture, whose first pixel has its centre at (0, 0).

import * as boxes from "./boxes.js";

const LEAST_SCALE = 0.01;
const MOST_SCALE = 80;
const HALO = "#000b"; // round every line, so that it shows on any ground

export class View {
  centre = [0, 0];
  scale = 1; // screen pixels to one of the picture's
  #refit = null; // until the user moves the view, it is fitted again when the canvas changes size

  // `redraw()` is called when the canvas has changed size.
  constructor(canvas, redraw) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    new ResizeObserver(() => {
      this.#refit?.();
      redraw();
    }).observe(canvas);
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // The box of the picture's coordinates that is on the screen.
  get visible() {
    const [dx, dy] = this.size.map((side) => side / 2 / this.scale);
    const [x, y] = this.centre;
    return [x - dx, y - dy, x + dx, y + dy];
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
    const scales = boxes.sides(box).map((side, axis) => this.size[axis] / side / margin);
    this.centre = boxes.centre(box);
    this.zoom(Math.min(...scales) / this.scale);
    this.#refit = () => this.fit(box, margin);
  }

  zoom(factor, fixed = this.centre) {
    const scale = Math.min(MOST_SCALE, Math.max(LEAST_SCALE, this.scale * factor));
    const shrinking = this.scale / scale;
    this.scale = scale;
    this.centreOn(fixed.map((value, axis) => value + (this.centre[axis] - value) * shrinking));
  }

  // By screen pixels.
  pan(offset) {
    this.centreOn(this.centre.map((value, axis) => value - offset[axis] / this.scale));
  }

  centreOn(point) {
    this.centre = [...point];
    this.#refit = null;
  }

  reveal(point) {
    if (!boxes.contains(boxes.grown(this.visible, -20 / this.scale), point)) this.centreOn(point);
  }

  // Starts a new drawing. A reduced image is drawn at the picture's own `sides`.
  drawPhoto(image, sides = [image?.width, image?.height]) {
    const { canvas, context, size, scale } = this;
    [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    context.scale(devicePixelRatio, devicePixelRatio);
    if (!image) return;
    const [x, y] = this.toScreen([-0.5, -0.5]);
    context.drawImage(image, x, y, ...sides.map((side) => side * scale));
  }

  drawBox(box, colour, { dashed = false, handles = false } = {}) {
    const { context } = this;
    const corners = boxes.corners(box).map((corner) => this.toScreen(corner));
    context.beginPath();
    context.rect(...corners[0], ...boxes.sides(boxes.around(corners)));
    this.stroke(HALO, 4);
    context.setLineDash(dashed ? [7, 3] : []);
    this.stroke(colour, 2);
    context.setLineDash([]);
    context.fillStyle = colour;
    if (handles) for (const [x, y] of corners) context.fillRect(x - 4, y - 4, 8, 8);
  }

  // From here on, positions are on the screen.
  drawTag(text, [x, y], colour = "#fff") {
    const { context } = this;
    context.font = "600 12px system-ui, sans-serif";
    context.fillStyle = HALO;
    context.fillRect(x, y, context.measureText(text).width + 8, 17);
    context.fillStyle = colour;
    context.fillText(text, x + 4, y + 13);
  }

  // Each line is a pair of points.
  drawLines(lines, colour, width, halo = true) {
    this.context.beginPath();
    for (const [from, to] of lines) {
      this.context.moveTo(...from);
      this.context.lineTo(...to);
    }
    if (halo) this.stroke(HALO, width + 2);
    this.stroke(colour, width);
  }

  drawDot([x, y], radius, colour, filled = true) {
    const { context } = this;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    this.stroke(HALO, filled ? 2 : 4);
    context.fillStyle = colour;
    if (filled) context.fill();
    else this.stroke(colour, 2);
  }

  stroke(colour, width) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width });
    this.context.stroke();
  }
}

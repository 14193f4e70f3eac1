// What the mouse, pen or finger does on the photo.

import * as faces from "./faces.js";

const REACH = 11,
  STILL = 4,
  SMALLEST_BOX = 12; // screen pixels
const FINE = 0.2,
  DOUBLE_CLICK_MS = 700;

export class Pointer {
  at = null; // in the photo
  hover = null;
  box = null; // of a face being added
  #gesture = null;
  #actedAt = -Infinity; // a click that did something is not half of a double click

  // `run(action)` carries out an action that waits for the server; `redraw()` follows each move.
  constructor(editor, run, redraw) {
    Object.assign(this, { editor, run, view: editor.view });
    const { canvas } = this.view;
    const on = (type, handler) =>
      canvas.addEventListener(
        type,
        (event) => {
          if (!editor.image) return;
          handler(event);
          redraw();
        },
        { passive: false },
      );
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", () => this.#release());
    on("pointercancel", () => this.#release());
    on("pointerleave", () => (this.at = this.hover = null));
    on("contextmenu", (event) => event.preventDefault());
    on("dblclick", (event) => {
      const free = !this.hover && event.timeStamp - this.#actedAt > DOUBLE_CLICK_MS;
      if (free) editor.put(this.view.toPhoto(event));
    });
    on("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // Ctrl: a pinch
      this.view.zoom(Math.exp(-pixels / 500), this.view.toPhoto(event));
    });
  }

  get busy() {
    return this.#gesture !== null;
  }

  // The point, box corner or box edge under `spot`.
  #target(spot) {
    const { editor } = this,
      reach = REACH / this.view.scale;
    if (editor.mode === "add") return null;
    let best = null,
      least = editor.placing ? reach / 2 : reach;
    editor.photo.faces.forEach((face, faceIndex) => {
      const box = faces.bounds(face);
      if (face !== editor.face && (box[2] - box[0]) * this.view.scale < 80) return;
      face.landmarks?.forEach((_, point) => {
        const gap = faces.position(face, point)
          ? faces.distance(faces.position(face, point), spot)
          : Infinity;
        // Of points that lie on each other, as a closed mouth's do, the selected one or face's wins.
        const handicap = face !== editor.face ? 0.5 : point === editor.point ? -0.12 : 0;
        const favoured = gap + handicap * reach;
        if (favoured < least) [best, least] = [{ faceIndex, point }, favoured];
      });
    });
    const box = editor.face?.box;
    if (best || !box || editor.placing) return best;
    const corner = faces.corners(box).findIndex((point) => faces.distance(point, spot) < reach);
    if (corner >= 0) return { corner };
    return faces.contains(box, spot, reach / 2) && !faces.contains(box, spot, -reach / 2)
      ? { edge: true }
      : null;
  }

  #press(event) {
    if (this.#gesture || document.body.ariaBusy === "true") return;
    const { editor } = this,
      start = this.view.toPhoto(event),
      main = event.button === 0;
    const target = main ? this.#target(start) : null;
    this.view.canvas.setPointerCapture(event.pointerId);
    this.#gesture = {
      target,
      start,
      main,
      last: event,
      travelled: 0,
      adding: main && editor.mode === "add",
    };
    if (target?.point !== undefined) {
      editor.faceIndex = target.faceIndex;
      editor.selectPoint(target.point);
    }
    if (target?.corner !== undefined)
      target.opposite = faces.corners(editor.face.box)[(target.corner + 2) % 4];
    if (target) editor.begin();
  }

  #move(event) {
    const { editor, view } = this,
      gesture = this.#gesture;
    this.at = view.toPhoto(event);
    if (!gesture) {
      this.hover = this.#target(this.at);
      view.canvas.style.cursor = this.#cursor();
      return;
    }
    const step = [event.clientX - gesture.last.clientX, event.clientY - gesture.last.clientY];
    const [dx, dy] = step.map((pixels) => (pixels / view.scale) * (event.shiftKey ? FINE : 1));
    const { target } = gesture;
    gesture.last = event;
    gesture.travelled += Math.hypot(...step);
    if (gesture.adding) this.box = faces.boxBetween(gesture.start, this.at);
    else if (!target) view.centre = [view.centre[0] - dx, view.centre[1] - dy];
    else if (target.opposite) editor.face.box = faces.boxBetween(target.opposite, this.at);
    else if (target.edge) faces.shift(editor.face, [dx, dy]);
    else if (gesture.travelled) {
      const [x, y] = gesture.exact ?? editor.position; // unrounded, or fine moves would be lost
      gesture.exact = [x + dx, y + dy];
      faces.place(editor.face, editor.point, gesture.exact, editor.count);
    }
  }

  #cursor() {
    const { editor, hover } = this;
    if (hover?.edge) return "move";
    if (hover?.corner !== undefined) return hover.corner % 2 ? "nesw-resize" : "nwse-resize";
    return hover || editor.placing || editor.mode ? "crosshair" : "grab";
  }

  #release() {
    const { editor, box } = this,
      gesture = this.#gesture;
    this.#gesture = this.box = null;
    if (!gesture) return;
    if (gesture.target) return editor.commit();
    if (gesture.adding) {
      const side = box ? Math.min(box[2] - box[0], box[3] - box[1]) * this.view.scale : 0;
      if (side >= SMALLEST_BOX) this.run(() => editor.addFace(box));
    } else if (gesture.main && gesture.travelled < STILL) this.#click(gesture.start);
  }

  #click(spot) {
    const { editor } = this,
      under = (face) => faces.contains(faces.bounds(face), spot);
    const other = editor.face && under(editor.face) ? -1 : editor.photo.faces.findIndex(under);
    if (other >= 0 || editor.placing) this.#actedAt = performance.now();
    if (other >= 0) {
      editor.selectFace(other);
      editor.fitFace();
    } else if (editor.placing) editor.put(spot);
  }
}

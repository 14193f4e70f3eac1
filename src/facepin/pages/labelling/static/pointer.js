// What clicks and drags on the photo mean.

import { addFace, putPoint } from "./edits.js";
import * as faces from "./faces.js";
import * as boxes from "./shared/boxes.js";
import { Gestures } from "./shared/gestures.js";

// In screen pixels.
const REACH = 11;
const SMALLEST_DRAWN_BOX = 12;
const SMALLEST_EDITABLE_FACE = 80; // of those that are not selected
// In the photo's pixels.
const SMALLEST_BOX = 4;

const plus = (point, offset) => point.map((value, axis) => value + offset[axis]);

export class Pointer {
  at = null; // in the photo
  target = null; // under the pointer: { faceIndex, point }, { corner } or { edge }
  box = null; // of a face being added
  #clickWasIdle = false; // a click that did something is not half of a double click

  constructor(editor, commands, redraw) {
    Object.assign(this, { editor, commands, view: editor.view });
    this.gestures = new Gestures(this.view, {
      enabled: () => Boolean(editor.image) && !commands.working,
      hover: (spot) => this.#hover(spot),
      click: (spot) => this.#click(spot),
      doubleClick: (spot) => this.#doubleClick(spot),
      drag: (start) => this.#drag(start),
      redraw,
    });
  }

  #hover(spot) {
    this.at = spot;
    this.target = spot && this.#targetAt(spot);
    this.view.canvas.style.cursor = this.#cursor();
  }

  #cursor() {
    const { editor, target } = this;
    if (target?.edge) return "move";
    if (target?.corner !== undefined) return target.corner % 2 ? "nesw-resize" : "nwse-resize";
    return target || editor.placing || editor.mode ? "crosshair" : "grab";
  }

  #targetAt(spot) {
    if (this.editor.mode === "add") return null;
    const reach = REACH / this.view.scale;
    return this.#pointAt(spot, reach) ?? this.#boxPartAt(spot, reach);
  }

  #pointAt(spot, reach) {
    const { editor } = this;
    const { placing } = editor;
    let best = null;
    let least = placing ? reach / 2 : reach;
    editor.faces.forEach((face, faceIndex) => {
      const isSmall = boxes.sides(faces.bounds(face))[0] * this.view.scale < SMALLEST_EDITABLE_FACE;
      if (face !== editor.face && (placing || isSmall)) return;
      face.landmarks?.forEach((_, point) => {
        const position = faces.position(face, point);
        if (!position) return;
        // Of points that lie on each other, as a closed mouth's do, the selected one or face's wins.
        let gap = boxes.distance(position, spot);
        if (face !== editor.face) gap += 0.5 * reach;
        else if (point === editor.point) gap -= 0.12 * reach;
        if (gap < least) [best, least] = [{ faceIndex, point }, gap];
      });
    });
    return best;
  }

  #boxPartAt(spot, reach) {
    const box = this.editor.face?.box;
    if (!box) return null;
    const corner = boxes.corners(box).findIndex((point) => boxes.distance(point, spot) < reach);
    if (corner >= 0) return { corner };
    const [outer, inner] = [reach / 2, -reach / 2].map((by) => boxes.grown(box, by));
    return boxes.contains(outer, spot) && !boxes.contains(inner, spot) ? { edge: true } : null;
  }

  #click(spot) {
    const { editor } = this;
    const target = this.#targetAt(spot);
    const other = this.#otherFaceAt(spot);
    this.#clickWasIdle = false;
    if (editor.mode === "add") return;
    if (target?.point !== undefined) this.#select(target);
    else if (other !== undefined) editor.selectFace(other);
    else if (editor.placing) putPoint(editor, editor.pending, spot);
    else this.#clickWasIdle = !target;
  }

  // Only on the face that is being corrected: elsewhere, people double-click to zoom or to select.
  #doubleClick(spot) {
    const { editor } = this;
    const { face } = editor;
    if (!this.#clickWasIdle || !face || !editor.count || faces.isConfirmed(face)) return;
    const under = editor.faces.filter((one) => boxes.contains(faces.bounds(one), spot));
    if (under.length === 1 && under[0] === face) putPoint(editor, editor.point, spot);
  }

  #select({ faceIndex, point }) {
    this.editor.faceIndex = faceIndex;
    this.editor.selectPoint(point);
  }

  // While points are being placed, the selected face keeps its surroundings too: ears lie there.
  #otherFaceAt(spot) {
    const { face, placing, faces: all } = this.editor;
    if (!face) return undefined;
    const own = faces.bounds(face);
    const margin = placing ? Math.max(...boxes.sides(own)) / 2 : 0;
    if (boxes.contains(boxes.grown(own, margin), spot)) return undefined;
    const gap = (index) => boxes.distance(boxes.centre(faces.bounds(all[index])), spot);
    const under = [...all.keys()].filter((index) => boxes.contains(faces.bounds(all[index]), spot));
    return under.sort((a, b) => gap(a) - gap(b))[0];
  }

  #drag(start) {
    const { editor } = this;
    if (editor.mode === "add") return this.#drawBox(start);
    const target = this.#targetAt(start);
    if (!target) return null;
    if (target.point !== undefined) this.#select(target);
    const original = editor.face;
    editor.begin();
    return {
      move: (offset) => {
        const face = structuredClone(original);
        this.#apply(face, target, offset);
        // An unusable box stays as it last was. A point may move whatever its face's box is like.
        if (target.point !== undefined || this.#isUsable(face.box)) {
          editor.faces[editor.faceIndex] = face;
        }
      },
      finish: () => {
        editor.commit();
        editor.resumePlacing();
      },
      cancel: () => editor.cancel(),
    };
  }

  #apply(face, { point, corner }, offset) {
    if (point !== undefined) {
      faces.place(face, point, plus(faces.position(face, point), offset), this.editor.count);
    } else if (corner !== undefined) {
      const corners = boxes.corners(face.box);
      faces.resize(face, boxes.around([plus(corners[corner], offset), corners[(corner + 2) % 4]]));
    } else faces.shift(face, offset);
  }

  #drawBox(start) {
    return {
      move: (offset) => (this.box = boxes.around([start, plus(start, offset)])),
      finish: () => {
        const { box } = this;
        this.box = null;
        const drawn = Math.min(...boxes.sides(box)) * this.view.scale >= SMALLEST_DRAWN_BOX;
        if (drawn && this.#isUsable(box)) this.commands.run(() => addFace(this.editor, box));
      },
      cancel: () => (this.box = null),
    };
  }

  #isUsable(box) {
    const { width, height } = this.editor.image;
    return Math.min(...boxes.sides(boxes.intersection(box, [0, 0, width, height]))) >= SMALLEST_BOX;
  }
}

// Selecting, moving, resizing and drawing masks in the picture.

import * as boxes from "./shared/boxes.js";
import { Gestures } from "./shared/gestures.js";

const HANDLE_REACH = 10; // screen pixels
const LEAST_SIDE = 4; // pixels

const smallest = (items) => items.toSorted((a, b) => boxes.area(a.box) - boxes.area(b.box))[0];

export class Pointer {
  box = null; // the one being dragged, until its edit is made

  constructor(view, editor, doubts, commands, redraw) {
    Object.assign(this, { view, editor, doubts, commands });
    this.gestures = new Gestures(view, {
      enabled: () => editor.player.frame !== null && !commands.working,
      hover: (spot) => (view.canvas.style.cursor = spot ? this.#cursor(spot) : ""),
      click: (spot) => commands.run(() => this.#click(spot)),
      doubleClick: () => {},
      drag: (start) => this.#drag(start),
      redraw,
    });
    this.redraw = redraw;
  }

  async #click(spot) {
    const { editor } = this;
    const under = (items) => smallest(items.filter(({ box }) => boxes.contains(box, spot)));
    const [mask, weak] = [under(editor.masks), under(editor.player.frame.weak)];
    await editor.player.pause();
    await editor.select(mask?.track ?? null);
    if (weak && !mask) this.doubts.pointAt(weak.box);
  }

  #cursor(spot) {
    if (this.editor.isDrawing) return "crosshair";
    const corner = this.#corner(spot);
    if (corner >= 0) return corner % 2 ? "nesw-resize" : "nwse-resize";
    return this.#isOnSelected(spot) ? "move" : "";
  }

  // A person who is kept clear has no mask to move.
  get #movable() {
    return this.editor.isClear ? undefined : this.editor.mask;
  }

  #isOnSelected(spot) {
    return this.#movable !== undefined && boxes.contains(this.#movable.box, spot);
  }

  #corner(spot) {
    if (!this.#movable) return -1;
    const { box } = this.#movable;
    const reach = Math.min(HANDLE_REACH / this.view.scale, Math.min(...boxes.sides(box)) / 3);
    return boxes.corners(box).findIndex((corner) => boxes.distance(corner, spot) <= reach);
  }

  #drag(start) {
    const { editor } = this;
    const { player } = editor;
    if (player.playing || !player.isThere) return null;
    const moved = (point, offset) => point.map((value, axis) => value + offset[axis]);
    if (editor.isDrawing) {
      const finish = (box) => {
        editor.setDrawing(false);
        return editor.draw(box, false);
      };
      return this.#dragged((offset) => [start, moved(start, offset)], finish);
    }
    const corner = this.#corner(start);
    if (corner < 0 && !this.#isOnSelected(start)) return null;
    const corners = boxes.corners(editor.mask.box);
    const points = (offset) =>
      corner < 0
        ? corners.map((point) => moved(point, offset))
        : [corners[(corner + 2) % 4], moved(corners[corner], offset)];
    return this.#dragged(points, (box) => editor.adjust(box));
  }

  #dragged(points, finish) {
    return {
      move: (offset) => (this.box = boxes.around(points(offset))),
      cancel: () => (this.box = null),
      finish: async () => {
        const { box } = this;
        const shown = boxes.intersection(box, [0, 0, ...this.editor.player.frame.size]);
        if (Math.min(...boxes.sides(shown)) >= LEAST_SIDE)
          await this.commands.run(() => finish(box));
        this.box = null;
        this.redraw();
      },
    };
  }
}

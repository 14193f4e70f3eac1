// Telling clicks, double clicks, drags and pinches on a view apart, for mouse, pen and finger.
// The wheel and a pinch zoom, and a drag that the page does not take pans.

import { distance } from "./boxes.js";

const SLIP = { mouse: 4, pen: 6, touch: 10 }; // screen pixels that a click may move
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_REACH = 12; // screen pixels
const FINE = 0.2; // of a move, while Shift is held

const onScreen = (event) => [event.clientX, event.clientY];

export class Gestures {
  #pointers = new Map(); // the latest event of each that is down
  #press = null; // of a single pointer, until it is released or cancelled
  #lastClick = null;

  // The page's handlers are given spots in the picture:
  //   enabled()               whether a press counts now
  //   hover(spot)             with null when the pointer has left
  //   click(spot), doubleClick(spot)    the second click of a pair is only the latter
  //   drag(start)             null to pan, or else { move(offset), finish(), cancel() }
  //   redraw()
  constructor(view, page) {
    Object.assign(this, { view, page });
    const on = (target, type, handler) => {
      const listener = (event) => {
        handler(event);
        page.redraw();
      };
      target.addEventListener(type, listener, { passive: false, capture: true });
    };
    const { canvas } = view;
    on(canvas, "pointerdown", (event) => this.#down(event));
    on(canvas, "pointermove", (event) => this.#move(event));
    on(canvas, "pointerup", (event) => this.#up(event));
    on(canvas, "pointercancel", (event) => this.#lose(event));
    on(canvas, "lostpointercapture", (event) => this.#lose(event));
    on(canvas, "pointerleave", () => page.hover(null));
    on(canvas, "contextmenu", (event) => event.preventDefault());
    on(canvas, "wheel", (event) => this.#wheel(event));
    on(window, "keydown", (event) => event.key === "Escape" && this.#escape(event));
  }

  get busy() {
    return this.#press !== null;
  }

  #down(event) {
    if (!this.page.enabled()) return;
    this.view.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    if (this.#pointers.size > 1)
      this.#cancel(); // the first finger was the start of a pinch
    else this.#press = { down: event, start: this.view.toPhoto(event), drag: null, offset: [0, 0] };
  }

  #move(event) {
    const previous = this.#pointers.get(event.pointerId);
    if (!previous) return this.page.hover(this.view.toPhoto(event));
    const press = this.#press;
    if (this.#pointers.size === 2) this.#pinch(previous, event);
    else if (press?.drag) this.#drag(previous, event);
    else if (press && this.#isFar(press.down, event)) {
      press.drag = (press.down.button === 0 && this.page.drag(press.start)) || { pans: true };
      this.#drag(press.down, event);
    }
    this.#pointers.set(event.pointerId, event);
  }

  #isFar(down, event) {
    return distance(onScreen(down), onScreen(event)) >= (SLIP[event.pointerType] ?? SLIP.mouse);
  }

  #drag(from, to) {
    const press = this.#press;
    const step = [to.clientX - from.clientX, to.clientY - from.clientY];
    if (press.drag.pans) return this.view.pan(step);
    const factor = (to.shiftKey ? FINE : 1) / this.view.scale;
    press.offset = press.offset.map((value, axis) => value + step[axis] * factor);
    press.drag.move(press.offset);
  }

  // The finger that has not moved stays on its spot, and the other is followed.
  #pinch(from, to) {
    const still = [...this.#pointers.values()].find((event) => event.pointerId !== to.pointerId);
    const [before, after] = [from, to].map((event) => distance(onScreen(event), onScreen(still)));
    if (before && after) this.view.zoom(after / before, this.view.toPhoto(still));
  }

  #up(event) {
    const press = this.#press;
    this.#press = null;
    this.#pointers.delete(event.pointerId);
    if (press?.drag) press.drag.finish?.();
    else if (press?.down.button === 0) this.#click(press);
  }

  #click({ down, start }) {
    const last = this.#lastClick;
    const isSecond =
      last !== null &&
      down.timeStamp - last.timeStamp < DOUBLE_CLICK_MS &&
      distance(onScreen(down), onScreen(last)) < DOUBLE_CLICK_REACH;
    this.#lastClick = down;
    if (isSecond) this.page.doubleClick(start);
    else this.page.click(start);
  }

  #lose(event) {
    if (this.#pointers.delete(event.pointerId)) this.#cancel();
  }

  #escape(event) {
    if (!this.#press) return;
    this.#cancel();
    event.stopPropagation();
  }

  #cancel() {
    this.#press?.drag?.cancel?.();
    this.#press = null;
  }

  #wheel(event) {
    event.preventDefault();
    const lineHeight = event.deltaMode ? 30 : 1;
    const pinchGain = event.ctrlKey ? 4 : 1; // a touchpad's pinch arrives as Ctrl and the wheel
    const pixels = event.deltaY * lineHeight * pinchGain;
    this.view.zoom(Math.exp(-pixels / 500), this.view.toPhoto(event));
  }
}

// The tracks' thumbnails. Each may need a seek, so they come one by one, and never before a frame.

import { fetchImage } from "./shared/api.js";
import { element } from "./shared/dom.js";

const SIDE = 96;
const MOST_KEPT = 600;
const PAUSE_MS = 250;

export class Thumbnails {
  #canvases = new Map(); // by file and track, the one used longest ago first
  #waiting = [];
  #isLoading = false;

  constructor(player) {
    this.player = player;
  }

  // A canvas for each row. Those asked for earlier and not now are no longer loaded.
  forRows(rows) {
    const { key } = this.player.file;
    const wanted = rows.map((row) => ({ ...row, key, canvas: this.#canvas(key, row.track) }));
    this.#waiting = wanted
      .filter(({ canvas }) => !canvas.dataset.loaded)
      .sort((a, b) => a.thumbnail.frame - b.thumbnail.frame);
    if (!this.#isLoading) this.#loadAll();
    return wanted.map(({ canvas }) => canvas);
  }

  #canvas(key, track) {
    const name = JSON.stringify([key, track]);
    const canvas = this.#canvases.get(name) ?? element("canvas", { width: SIDE, height: SIDE });
    this.#canvases.delete(name);
    // A drawn track's name is used again after an undo.
    if (typeof track === "number") this.#canvases.set(name, canvas);
    if (this.#canvases.size > MOST_KEPT) this.#canvases.delete(this.#canvases.keys().next().value);
    return canvas;
  }

  async #loadAll() {
    this.#isLoading = true;
    while (this.#waiting.length) {
      if (this.player.playing || this.player.isLoading) {
        await new Promise((wake) => setTimeout(wake, PAUSE_MS));
      } else await load(this.#waiting.shift()).catch(() => {}); // the next listing tries again
    }
    this.#isLoading = false;
  }
}

async function load({ key, canvas, thumbnail: { frame, box } }) {
  if (canvas.dataset.loaded) return;
  const image = await fetchImage(`files/${key}/frames/${frame}/thumbnail/${box.map(Math.round)}`);
  const side = Math.min(image.width, image.height);
  const corner = [image.width - side, image.height - side].map((spare) => spare / 2);
  canvas.getContext("2d").drawImage(image, ...corner, side, side, 0, 0, SIDE, SIDE);
  canvas.dataset.loaded = "yes";
}

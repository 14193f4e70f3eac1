// The file and the frame that are on the page. A picture and its masks are only shown together.

import { call, fetchImage } from "./shared/api.js";
import { setProblem } from "./shared/status.js";

const SIDE_WHEN_PAUSED = 6000; // pixels
const SIDE_WHEN_PLAYING = 1280;

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export class Player extends EventTarget {
  file = null; // { key, name }, and the server's description or an `error`
  frame = null; // { number, image }, and the server's masks for it
  wanted = 0; // the frame that is on its way, or else the one shown
  playing = false;
  speed = 1;
  #loading = null;
  #isStale = false;

  // `names` maps each file's key to its name.
  constructor(names) {
    super();
    this.names = names;
  }

  get isLoading() {
    return this.#loading !== null;
  }

  async open(key, number = 0) {
    await this.pause();
    if (key !== this.file?.key || this.file.error) {
      const about = await call("GET", `files/${key}`).catch((error) => {
        if (error.status === 0) throw error;
        return { error: error.message, frames: 1 };
      });
      await this.#loading;
      this.file = { key, name: this.names.get(key), ...about };
      this.frame = null;
      this.dispatchEvent(new Event("open"));
    }
    await this.seek(number);
  }

  // While one frame loads, only the last of those asked for meanwhile is loaded next.
  seek(number) {
    this.wanted = Math.max(0, Math.min(this.file.frames - 1, number));
    this.#changed();
    return this.#load();
  }

  // After an edit, or once the search has reached this frame.
  refresh() {
    this.#isStale = true;
    return this.#load();
  }

  async play() {
    if (this.playing || !this.file.moves) return;
    if (this.wanted === this.file.frames - 1) await this.seek(0);
    const run = Symbol();
    this.playing = run;
    let due = performance.now();
    while (this.playing === run && this.wanted < this.file.frames - 1) {
      await this.seek(this.wanted + 1);
      if (this.frame?.number !== this.wanted) break;
      // A frame that came late is not made up for: each is there to be seen.
      due = Math.max(due + 1000 / this.file.rate / this.speed, performance.now());
      await sleep(due - performance.now());
    }
    if (this.playing === run) await this.pause();
  }

  async pause() {
    if (!this.playing) return;
    this.playing = false;
    await this.seek(this.wanted);
  }

  // What a frame that has not been searched yet is likely to get.
  async preview() {
    const { frame, file } = this;
    if (!frame || frame.searched || frame.likely || this.playing || this.isLoading) return;
    frame.likely = [];
    frame.likely = (await call("GET", `files/${file.key}/frames/${frame.number}/preview`)).boxes;
    this.#changed();
  }

  #load() {
    this.#loading ??= this.#loadUntilCurrent().finally(() => {
      this.#loading = null;
      this.#changed();
    });
    return this.#loading;
  }

  async #loadUntilCurrent() {
    try {
      while (!this.file.error && (this.#isStale || !this.#hasPicture())) await this.#loadFrame();
    } catch (error) {
      this.wanted = this.frame?.number ?? 0;
      if (error.status !== 0) setProblem("action", error.message);
    }
  }

  #hasPicture() {
    const { frame } = this;
    return frame?.number === this.wanted && (this.playing || frame.side === SIDE_WHEN_PAUSED);
  }

  async #loadFrame() {
    const [number, old, hasPicture] = [this.wanted, this.frame, this.#hasPicture()];
    const path = `files/${this.file.key}/frames/${number}`;
    const side = this.playing ? SIDE_WHEN_PLAYING : SIDE_WHEN_PAUSED;
    this.#isStale = false;
    const [masks, image] = await Promise.all([
      call("GET", path),
      hasPicture ? old.image : fetchImage(`${path}/picture/${side}`),
    ]);
    const kept = hasPicture ? { side: old.side, likely: old.likely } : { side };
    // Until a frame is searched, only its whole picture tells its size.
    const size = masks.searched || this.file.moves ? masks.size : fullSize(image, masks.size);
    this.frame = { number, image, ...masks, ...kept, size };
    if (!hasPicture) old?.image.close();
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

function fullSize({ width, height }, largest) {
  return Math.max(width, height) < SIDE_WHEN_PAUSED ? [width, height] : largest;
}

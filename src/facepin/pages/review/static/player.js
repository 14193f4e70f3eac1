// The file and the frame that are on the page. A picture and its masks are only shown together.

import { call, fetchImage } from "./shared/api.js";
import { setProblem } from "./shared/status.js";

const SIDE_WHEN_PAUSED = 6000; // pixels
const SIDE_WHEN_PLAYING = 1280;
const SHARPEN_AFTER_MS = 200;

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export class Player extends EventTarget {
  file = null; // { key, name }, and the server's description or an `error`
  frame = null; // { number, image, isSharp }, and the server's masks for it
  wanted = 0; // the frame that is on its way, or else the one shown
  playing = false;
  speed = 1;
  #loading = null;
  #sought = null; // the frame for which `frame` was loaded
  #isStale = false; // whether its masks have changed since
  #sharpening = null;
  #sharpenTimer = null;

  // `names` maps each file's key to its name.
  constructor(names) {
    super();
    this.names = names;
  }

  get isLoading() {
    return this.#loading !== null || this.#sharpening !== null;
  }

  // Whether the frame that was asked for is the one shown, and no stand-in.
  get isThere() {
    return this.frame?.number === this.wanted;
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
      this.frame = this.#sought = null;
      this.dispatchEvent(new Event("open"));
    }
    await this.seek(number);
    while (this.frame && !this.isThere) await this.#sharpen();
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
      // A frame that came late is not made up for: each is there to be seen.
      due = Math.max(due + 1000 / this.file.rate / this.speed, performance.now());
      await sleep(due - performance.now());
    }
    if (this.playing === run) await this.pause();
  }

  async pause() {
    if (!this.playing) return;
    this.playing = false;
    await this.#load();
  }

  // What a frame that has not been searched yet is likely to get.
  async preview() {
    const { frame } = this;
    if (!frame || frame.searched || frame.likely || this.playing || this.isLoading) return;
    frame.likely = [];
    frame.likely.push(...(await call("GET", this.#path(frame.number, "/preview"))).boxes);
    this.#changed();
  }

  #load() {
    this.#loading ??= this.#loadUntilCurrent().finally(() => {
      this.#loading = null;
      this.#changed();
      this.#sharpenSoon();
    });
    return this.#loading;
  }

  async #loadUntilCurrent() {
    try {
      while (!this.file.error) {
        if (this.#sought !== this.wanted) await this.#loadQuickly(this.wanted);
        else if (this.#isStale && this.frame) await this.#loadMasks();
        else break;
      }
    } catch (error) {
      this.#fail(error);
    }
  }

  // A frame that is slow to decode comes as a draft first, or a keyframe near it stands in.
  async #loadQuickly(number) {
    const isPlaying = this.playing;
    const standIn = isPlaying ? null : (await call("GET", this.#path(number, "/stand-in"))).number;
    const picture = `/picture/${isPlaying ? SIDE_WHEN_PLAYING : SIDE_WHEN_PAUSED}`;
    this.#isStale = false;
    const frame = await this.#fetch(standIn ?? number, standIn === null ? picture : "/draft");
    this.#sought = number;
    this.#show({ ...frame, isSharp: standIn === null && !isPlaying });
  }

  async #loadMasks() {
    const { frame } = this;
    this.#isStale = false;
    const masks = await call("GET", this.#path(frame.number));
    if (frame !== this.frame) this.#isStale = true;
    else this.#show({ ...frame, ...masks, size: frame.size });
  }

  #sharpenSoon() {
    clearTimeout(this.#sharpenTimer);
    if (this.playing || !this.frame || (this.frame.isSharp && this.isThere)) return;
    this.#sharpenTimer = setTimeout(() => this.#sharpen(), this.isThere ? SHARPEN_AFTER_MS : 0);
  }

  // It runs beside later seeks, which do not wait for it.
  #sharpen() {
    const { file, wanted } = this;
    const arrive = (frame) => {
      if (file !== this.file || wanted !== this.wanted || this.playing) return frame.image.close();
      this.#show({ ...frame, isSharp: true, likely: this.isThere ? this.frame.likely : undefined });
      this.#isStale = true; // an edit may have been made meanwhile
    };
    this.#sharpening ??= this.#fetch(wanted, `/picture/${SIDE_WHEN_PAUSED}`)
      .then(arrive, (error) => file === this.file && this.#fail(error))
      .then(() => {
        this.#sharpening = null;
        return this.#load();
      });
    return this.#sharpening;
  }

  async #fetch(number, picture) {
    const { moves } = this.file;
    const [masks, image] = await Promise.all([
      call("GET", this.#path(number)),
      fetchImage(this.#path(number, picture)),
    ]);
    // Until a page is searched, only its picture tells its size.
    const size = masks.searched || moves ? masks.size : fullSize(image, masks.size);
    return { number, image, ...masks, size };
  }

  #show(frame) {
    if (frame.image !== this.frame?.image) this.frame?.image.close();
    this.frame = frame;
    this.#changed();
  }

  // Stay with what is shown.
  #fail(error) {
    if (this.frame) this.frame.isSharp = true;
    this.#sought = this.frame?.number ?? null;
    this.wanted = this.#sought ?? 0;
    this.playing = false;
    if (error.status !== 0) setProblem("action", error.message);
  }

  #path(number, part = "") {
    return `files/${this.file.key}/frames/${number}${part}`;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

function fullSize({ width, height }, largest) {
  return Math.max(width, height) < SIDE_WHEN_PAUSED ? [width, height] : largest;
}

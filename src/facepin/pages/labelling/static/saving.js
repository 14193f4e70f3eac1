// Sending each edit to the server at once, in order, and again until it arrives.

import { call } from "./api.js";

const RETRY_MS = 1500;

export class Saver {
  #waiting = new Map(); // photo -> its latest unsent labels
  #running = null;

  // `report(error)` follows every attempt; `resolve(photo)` settles a conflict: "mine" or "theirs".
  constructor(report, resolve) {
    Object.assign(this, { report, resolve });
    addEventListener("beforeunload", (event) => this.busy && event.preventDefault());
  }

  get busy() {
    return this.#running !== null;
  }

  save(photo) {
    this.#waiting.set(photo, structuredClone({ faces: photo.faces, confirmed: photo.confirmed }));
    this.#running ??= this.#run();
  }

  async settled() {
    await this.#running;
  }

  async #run() {
    while (this.#waiting.size) {
      const [[photo, labels]] = this.#waiting;
      try {
        const answer = await call("PUT", `photos/${photo.id}`, {
          ...labels,
          version: photo.version,
        });
        photo.version = answer.version;
        if (this.#waiting.get(photo) === labels) this.#waiting.delete(photo);
      } catch (error) {
        this.report(error);
        const settling = error.status === 409 && (await this.resolve(photo).catch(() => null));
        if (settling === "theirs") this.#waiting.delete(photo);
        else if (!settling) await new Promise((wake) => setTimeout(wake, RETRY_MS));
      }
    }
    this.#running = null;
    this.report(null);
  }
}

// Sending each edit to the server at once, and again until it arrives. Says so in #saved.

import { $ } from "./dom.js";
import { setProblem } from "./status.js";

const RETRY_MS = 1500;

export class Saver {
  #unsent = new Map(); // for each thing that was edited, the function that sends its latest state
  #round = null;
  #retry = null;

  constructor(onSaved) {
    this.onSaved = onSaved;
    addEventListener("beforeunload", (event) => this.#unsent.size && event.preventDefault());
  }

  get isEmpty() {
    return this.#unsent.size === 0;
  }

  has(key) {
    return this.#unsent.has(key);
  }

  save(key, send) {
    this.#unsent.set(key, send);
    if (!this.#retry) $("saved").textContent = "Saving\u2026";
    this.#start();
  }

  // Resolves once everything has been tried, so a server that is away holds nothing up.
  async settled() {
    await this.#round;
  }

  #start() {
    this.#round ??= this.#sendAll();
  }

  async #sendAll() {
    const failures = new Map();
    const next = () => [...this.#unsent].find(([, send]) => !failures.has(send));
    for (let entry = next(); entry; entry = next()) {
      const [key, send] = entry;
      try {
        await send();
        if (this.#unsent.get(key) === send) this.#unsent.delete(key);
      } catch (error) {
        failures.set(send, error);
      }
    }
    this.#round = null;
    this.#report(failures.get([...this.#unsent.values()][0]));
  }

  #report(error) {
    clearTimeout(this.#retry);
    this.#retry = error ? setTimeout(() => this.#start(), RETRY_MS) : null;
    $("saved").textContent = error ? "Not saved" : "Saved";
    const advice = "Keep this page open; it will try again.";
    setProblem("save", error ? `Not saved: ${error.message}. ${advice}` : "");
    if (!error) this.onSaved();
  }
}

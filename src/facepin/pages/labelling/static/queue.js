// The list of photos, progress, and the way forward and back through them.

import { call } from "./api.js";
import { $, counted, row } from "./panels.js";

const POLL_MS = 2000;

export class Queue {
  #done = false;
  #trail = []; // the photos seen, in order
  #place = -1;
  #passed = new Set(); // those seen in this round through the list
  #latest = 0;
  #poll = null;
  #rows = "";

  constructor(editor, run) {
    Object.assign(this, { editor, run });
    $("todo").onclick = () => this.#filter(false);
    $("done").onclick = () => this.#filter(true);
    $("search").oninput = () => this.#filter(this.#done);
  }

  // Resolves to false if the list holds no other photo.
  async next() {
    if (this.#place + 1 < this.#trail.length) return this.#step(1);
    await this.editor.saver.settled();
    let [first] = (await this.#list({ skip: [...this.#passed], most: 1 })).rows;
    if (!first) {
      this.#passed = new Set(this.#trail.slice(-1));
      [first] = (await this.#list({ skip: [...this.#passed], most: 1 })).rows;
    }
    if (first) await this.open(first.id);
    return Boolean(first);
  }

  async previous() {
    if (this.#place > 0) await this.#step(-1);
  }

  async open(id) {
    await this.editor.open(id);
    this.arrived();
  }

  // The editor shows another photo, perhaps because of an undo.
  arrived() {
    const { id } = this.editor.photo;
    if (this.#trail[this.#place] !== id) this.#trail = [...this.#trail.slice(0, ++this.#place), id];
    this.#passed.add(id);
    history.replaceState(null, "", `#${id}`);
    this.refresh();
  }

  async refresh() {
    const request = ++this.#latest;
    clearTimeout(this.#poll);
    const list = await this.#list({ most: 100 }).catch(() => null); // saving reports a lost server
    if (request !== this.#latest) return;
    if (!list || list.ranked < list.photos) this.#poll = setTimeout(() => this.refresh(), POLL_MS);
    if (list) this.#show(list);
  }

  async isFinished() {
    const list = await this.#list({ most: 0 });
    return list.done === list.photos;
  }

  #list(options) {
    return call("POST", "list", { done: this.#done, query: $("search").value, ...options });
  }

  async #step(way) {
    await this.editor.open(this.#trail[this.#place + way]);
    this.#place += way;
    this.arrived();
    return true;
  }

  #filter(done) {
    this.#done = done;
    this.#passed = new Set();
    this.#trail.length = this.#place + 1;
    $("todo").ariaPressed = !done;
    $("done").ariaPressed = done;
    this.refresh();
  }

  #show(list) {
    const current = this.editor.photo?.id,
      number = (count) => count.toLocaleString("en");
    $("progress").textContent =
      `${number(list.done)} of ${counted(list.photos, "photo")} done, ${counted(list.faces, "face")} confirmed`;
    Object.assign($("bar"), { max: list.photos, value: list.done });
    $("previous").disabled = this.#place < 1;
    const ranking = list.ranked < list.photos ? ` (${number(list.ranked)} ranked so far)` : "";
    const order = this.#done ? "Latest first" : `Least confident first${ranking}`;
    const part =
      list.count > list.rows.length ? `; ${list.rows.length} of ${number(list.count)} shown` : "";
    $("order").textContent = list.count ? order + part : "None";
    const rows = JSON.stringify([current, list.rows]);
    if (rows === this.#rows) return;
    this.#rows = rows;
    $("photos").replaceChildren(
      ...list.rows.map(({ id, name, note }) => {
        const button = row(name, note, () => this.run(() => this.open(id)));
        return Object.assign(button, { ariaPressed: id === current });
      }),
    );
  }
}

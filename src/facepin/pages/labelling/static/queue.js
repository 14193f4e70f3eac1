// The list of photos, progress, and the way forward and back through them.

import { call } from "./shared/api.js";
import { $, counted, number, row } from "./shared/dom.js";
import { notify } from "./shared/status.js";

const POLL_MS = 2000; // this also finds new photos, and a server that has come back

export class Queue {
  #done = false;
  #trail = []; // the photos seen, in order
  #place = -1;
  #passed = new Set(); // those seen in this round through the list
  #latest = 0;
  #poll = null;
  #rows = "";

  constructor(editor, commands) {
    Object.assign(this, { editor, commands });
    $("todo").onclick = () => this.showList(false);
    $("done").onclick = () => this.showList(true);
    $("list").onclick = () => ($("list").ariaPressed = $("list").ariaPressed !== "true");
    $("search").oninput = () => this.#startRound();
    $("search").onkeydown = (event) => {
      if (event.key === "Enter") commands.run(() => this.#openFirstMatch());
      if (event.key === "Escape") $("search").blur();
    };
  }

  get #query() {
    return $("search").value.trim();
  }

  // Resolves to false if the list holds no other photo.
  async next() {
    if (await this.#nextUnseen()) return true;
    this.#passed = new Set([this.editor.photo?.id]);
    return this.#nextUnseen();
  }

  // After a photo is finished. At the end of a search or of Done, the photos to do follow.
  async nextToWorkOn() {
    if (this.#query || this.#done) {
      if (await this.#nextUnseen()) return true;
      this.showList(false);
    }
    return this.next();
  }

  async previous() {
    if (this.#place > 0) await this.#step(-1);
  }

  async open(id) {
    await this.editor.open(id);
    $("list").ariaPressed = false;
    this.arrived();
  }

  // The editor shows another photo, perhaps because of an undo.
  arrived() {
    const { id } = this.editor.photo;
    if (this.#trail[this.#place] !== id) {
      this.#place += 1;
      this.#trail = [...this.#trail.slice(0, this.#place), id];
    }
    this.#passed.add(id);
    history.replaceState(null, "", `#${id}`);
    this.refresh();
  }

  showList(done) {
    this.#done = done;
    $("search").value = "";
    this.#startRound();
  }

  async refresh() {
    const request = ++this.#latest;
    clearTimeout(this.#poll);
    const list = await this.#list({ most: 100 }).catch(() => null);
    if (request !== this.#latest) return;
    this.#poll = setTimeout(() => this.refresh(), POLL_MS);
    if (list) this.#show(list);
  }

  async isFinished() {
    const list = await this.#list({ most: 0 });
    return list.done === list.photos;
  }

  #list(options) {
    return call("POST", "list", { done: this.#done, query: this.#query, ...options });
  }

  async #nextUnseen() {
    if (this.#place + 1 < this.#trail.length) return this.#step(1);
    await this.editor.saver.settled();
    const [first] = (await this.#list({ skip: [...this.#passed], most: 1 })).rows;
    if (first) await this.open(first.id);
    return Boolean(first);
  }

  async #openFirstMatch() {
    const [first] = (await this.#list({ most: 1 })).rows;
    if (!first) return notify("No photo's name has that in it.");
    await this.open(first.id);
    $("search").blur();
  }

  async #step(way) {
    await this.editor.open(this.#trail[this.#place + way]);
    this.#place += way;
    this.arrived();
    return true;
  }

  #startRound() {
    this.#passed = new Set([this.editor.photo?.id]);
    this.#trail.length = this.#place + 1;
    $("todo").ariaPressed = !this.#query && !this.#done;
    $("done").ariaPressed = !this.#query && this.#done;
    this.refresh();
  }

  #order(list) {
    if (this.#query) return "Matches, to do and done";
    if (this.#done) return "Latest first";
    const order = list.clear_first ? "those with a large, clear face" : "by least sure face";
    const ranking = list.ranked < list.photos ? ` (${number(list.ranked)} ranked so far)` : "";
    return `Started ones, then ${order}${ranking}`;
  }

  #show(list) {
    const current = this.editor.photo?.id;
    const photos = `${number(list.done)} of ${counted(list.photos, "photo")} done`;
    $("progress").textContent = `${photos}, ${counted(list.faces, "face")} confirmed`;
    Object.assign($("bar"), { max: list.photos, value: list.done });
    $("previous").disabled = this.#place < 1;
    const shown = list.rows.length;
    const part = list.count > shown ? `; ${shown} of ${number(list.count)} shown` : "";
    $("order").textContent = list.count ? this.#order(list) + part : "None";
    const rows = JSON.stringify([current, list.rows]);
    if (rows === this.#rows) return;
    this.#rows = rows;
    $("photos").replaceChildren(
      ...list.rows.map(({ id, name, note }) => {
        const button = row(name, note, () => this.commands.run(() => this.open(id)));
        return Object.assign(button, { ariaPressed: id === current });
      }),
    );
  }
}

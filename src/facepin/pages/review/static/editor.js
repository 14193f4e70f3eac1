// What is selected, and the edits that can be made to it.

import { trackOf } from "./changes.js";
import { call } from "./shared/api.js";
import * as boxes from "./shared/boxes.js";
import { $ } from "./shared/dom.js";
import { notify } from "./shared/status.js";

export const SCOPES = {
  all: "the whole track",
  later: "this frame and later",
  earlier: "this frame and earlier",
  one: "this frame",
};

export class Editor extends EventTarget {
  row = null; // of the selected track, as the timeline has it
  isDrawing = false;
  #wanted = null;

  constructor(player, changes) {
    super();
    Object.assign(this, { player, changes });
    player.addEventListener("open", () => this.select(null));
  }

  get track() {
    return this.row?.track;
  }

  // The selected track's in this frame.
  get mask() {
    return this.masks.find((mask) => mask.track === this.track);
  }

  get masks() {
    const { frame } = this.player;
    return frame ? [...frame.masks, ...frame.clear] : [];
  }

  get isClear() {
    const state = this.#spanAt(this.player.frame?.number)?.state;
    return state ? state === "clear" : !!this.row?.spans.some((span) => span.state === "clear");
  }

  get canExtend() {
    const state = this.#spanAt(this.player.frame?.number)?.state;
    return this.#liveSpans.length > 0 && (!state || state === "deleted");
  }

  get isEdited() {
    return this.row !== null && this.changes.all.some((change) => trackOf(change) === this.track);
  }

  async select(track) {
    this.#wanted = track;
    const path = `files/${this.player.file.key}/track`;
    const row = track === null ? null : (await call("POST", path, { track })).row;
    if (track !== this.#wanted) return;
    this.row = row;
    this.dispatchEvent(new Event("change"));
  }

  // After an edit, or as the search goes on.
  refresh() {
    return this.select(this.#wanted);
  }

  setDrawing(isDrawing) {
    this.isDrawing = isDrawing;
    this.dispatchEvent(new Event("change"));
  }

  async toggleClear() {
    const [from, to] = this.#scope("track-scope");
    if (this.isClear) {
      const isOwn = (change) => change.keep === this.track;
      const rest = this.changes.all.flatMap((c) => (isOwn(c) ? outside(c, from, to) : [c]));
      return this.changes.replace(rest);
    }
    await this.changes.add({ keep: this.track, from, to });
    if (this.row?.isOpen && to === this.row.spans.at(-1).last) {
      notify("Kept clear as far as the search has come. The rest of this track will be masked.");
    }
  }

  remove() {
    const [from, to] = this.#scope("track-scope");
    return this.changes.add({ delete: this.track, from, to });
  }

  reset() {
    return this.changes.replace(this.changes.all.filter((c) => trackOf(c) !== this.track));
  }

  adjust(box) {
    const [from, to] = this.#scope("drag-scope");
    const old = this.mask.box;
    const by = box.map((edge, i) => +((edge - old[i]) / boxes.sides(old)[i % 2]).toFixed(4));
    return this.changes.add({ adjust: this.track, from, to, by });
  }

  // Mask what is in the box, and follow it both ways.
  async draw(box, hasMargin) {
    const { file, frame } = this.player;
    const used = new Set(this.changes.all.map(trackOf));
    let count = 1;
    while (used.has(`drawn ${count}`)) count += 1;
    const body = { track: `drawn ${count}`, box: box.map(Math.round), hasMargin };
    const answers = [];
    for (const to of file.moves ? [file.frames - 1, 0] : [frame.number]) {
      answers.push(await this.#follow("draw", { ...body, from: frame.number, to }));
    }
    await this.#addFollowed(answers);
  }

  extendToHere() {
    const here = this.player.frame.number;
    const ends = this.#liveSpans.flatMap(({ first, last }) => [first, last]);
    const from = ends.reduce((a, b) => (Math.abs(b - here) < Math.abs(a - here) ? b : a));
    return this.extend(this.track, from, here, true);
  }

  // With `hold` the mask reaches frame `to` even if the face is lost on the way.
  async extend(track, from, to, hold) {
    const answer = await this.#follow("extend", { track, from, to, hold });
    if (answer.edit) return this.#addFollowed([answer]);
    notify("The face could not be followed from there. Draw it, or extend the track to a frame.");
  }

  #follow(way, body) {
    if (this.player.file.moves) notify("Following the face\u2026");
    return call("POST", `files/${this.player.file.key}/${way}`, body);
  }

  async #addFollowed(answers) {
    const edits = answers.map(({ edit }) => edit);
    await this.changes.add(...edits);
    await this.select(edits[0].draw);
    if (!this.player.file.moves) return;
    const [first, last] = [
      Math.min(...edits.map((e) => e.from)),
      Math.max(...edits.map((e) => e.to)),
    ];
    const isCutShort = answers.some(({ stop }) => stop === "limit");
    const advice = isCutShort ? " The face goes on: follow it further from the doubts." : "";
    notify(`Masked in frames ${first} to ${last}.${advice}`);
  }

  get #liveSpans() {
    return this.row?.spans.filter((span) => span.state !== "deleted") ?? [];
  }

  #spanAt(frame) {
    return this.row?.spans.find(({ first, last }) => first <= frame && frame <= last);
  }

  // The frames that a menu has chosen. Those that have not been searched yet are never among them.
  #scope(menu) {
    const { file, frame } = this.player;
    const scope = file.moves ? $(menu).value : "all";
    const [first, last] = [this.row.spans[0].first, this.row.spans.at(-1).last];
    const from = scope === "later" || scope === "one" ? Math.max(first, frame.number) : first;
    const to = scope === "earlier" || scope === "one" ? Math.min(last, frame.number) : last;
    if (to < from) throw new Error(`The track has nothing in ${SCOPES[scope]}.`);
    return [from, to];
  }
}

// What is left of a change without the frames `from` to `to`.
function outside(change, from, to) {
  const before = { ...change, to: Math.min(change.to, from - 1) };
  const after = { ...change, from: Math.max(change.from, to + 1) };
  return [before, after].filter((part) => part.from <= part.to);
}

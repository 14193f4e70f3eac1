// The list of doubtful moments, the weightiest first, and going through it.

import { $, element, number, row } from "./shared/dom.js";
import { notify } from "./shared/status.js";

export const KINDS = {
  weak: { title: "Weak detection", question: "This got no mask. Is it a face?", mend: "Mask it" },
  gap: { title: "Gap in a track", question: "The face was not seen here. Does its mask cover it?" },
  start: {
    title: "Track starts",
    question: "A mask starts after this frame. Is the face here already?",
    mend: "Follow back",
  },
  end: {
    title: "Track ends",
    question: "A mask has just ended. Is the face still here?",
    mend: "Follow on",
  },
  empty: { title: "No face found", question: "No face was found in this photo. Is there one?" },
};

const isSame = (a, b) => a.id === b?.id && a.file === b?.file;

export class Doubts extends EventTarget {
  list = [];
  #current = null;
  #place = -1; // where `#current` is in the list, or was before it was settled
  #drawn = null;

  constructor(editor, commands) {
    super();
    Object.assign(this, { editor, player: editor.player, commands });
  }

  // The one that is being looked at. It lasts while the user steps through the frames near it.
  get current() {
    const [doubt, { file, frame }] = [this.#current, this.player];
    if (!doubt || !frame || doubt.file !== file.key) return null;
    const reach = file.moves && doubt.id ? file.rate : 0;
    return Math.abs(frame.number - doubt.frame) <= reach ? doubt : null;
  }

  update(list, count) {
    this.list = list;
    const place = list.findIndex((doubt) => isSame(doubt, this.#current));
    if (place >= 0) this.#place = place;
    else if (this.#current?.id) [this.#current, this.#place] = [null, this.#place - 1];
    $("doubts-tab").textContent = `Doubts (${number(count)})`;
    this.#changed();
  }

  async step(way) {
    const { length } = this.list;
    if (!length) return notify("There are no doubts to look at.");
    const from = way < 0 && !this.#current ? this.#place + 1 : this.#place;
    await this.#go(this.list[(((from + way) % length) + length) % length]);
  }

  // A weak detection that the user has clicked.
  pointAt(box) {
    const { file, frame } = this.player;
    this.#current = { file: file.key, frame: frame.number, kind: "weak", box };
    this.#changed();
  }

  async dismiss() {
    if (!this.current?.id) return;
    await this.editor.changes.add({ checked: this.current.id });
    await this.step(1);
  }

  async mend() {
    const { editor, player, current: doubt } = this;
    if (!KINDS[doubt?.kind]?.mend) return;
    await player.open(doubt.file, doubt.frame);
    if (!doubt.id) this.#current = null;
    if (doubt.kind === "weak") return editor.draw(doubt.box, true);
    if (doubt.kind === "start") return editor.extend(doubt.track, doubt.frame + 1, 0, false);
    return editor.extend(doubt.track, doubt.frame - 1, player.file.frames - 1, false);
  }

  async #go(doubt) {
    await this.player.open(doubt.file, doubt.frame);
    await this.editor.select(doubt.track);
    this.#current = doubt;
    this.#place = this.list.findIndex((other) => isSame(other, doubt));
    this.dispatchEvent(new Event("arrive"));
    this.#changed();
    $("doubts").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  }

  #changed() {
    const state = JSON.stringify([this.list, this.#current]);
    if (state !== this.#drawn) {
      const none = element("p", { className: "quiet", textContent: "None so far." });
      $("doubts").replaceChildren(
        ...(this.list.length ? this.list.map((d) => this.#row(d)) : [none]),
      );
    }
    this.#drawn = state;
    this.dispatchEvent(new Event("change"));
  }

  #row(doubt) {
    const { names } = this.player;
    const place = names.size > 1 ? names.get(doubt.file) : number(doubt.frame);
    const button = row(KINDS[doubt.kind].title, place, () =>
      this.commands.run(() => this.#go(doubt)),
    );
    button.ariaPressed = isSame(doubt, this.#current);
    return button;
  }
}

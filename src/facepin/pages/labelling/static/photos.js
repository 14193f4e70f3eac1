// Photos' labels on their way from and to the server, and what other tabs did meanwhile.
// A photo's `labels` are replaced by an edit, never changed.

import { merge } from "./merge.js";
import { call } from "./shared/api.js";
import { $, ask, counted } from "./shared/dom.js";
import { notify } from "./shared/status.js";

const CONFLICT = 409;

export class Photos {
  #edited = new Map(); // by id

  // `adopt(photo, labels, rejected)` gives a photo the labels of a merge. If the user had to
  // choose, `rejected` is the other version.
  constructor(saver, adopt) {
    Object.assign(this, { saver, adopt });
  }

  async load(id) {
    await this.saver.settled();
    if (this.saver.has(id)) return this.#edited.get(id);
    this.#edited.delete(id);
    return fetchPhoto(id);
  }

  save(photo) {
    this.#edited.set(photo.id, photo);
    this.saver.save(photo.id, () => this.#send(photo));
  }

  async #send(photo) {
    const { labels, version } = photo;
    try {
      const answer = await call("PUT", `photos/${photo.id}`, { ...labels, version });
      Object.assign(photo, { version: answer.version, saved: labels });
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      await this.#mergeWithSaved(photo);
      await this.#send(photo);
    }
  }

  async #mergeWithSaved(photo) {
    const theirs = await fetchPhoto(photo.id);
    const { labels, rejected } = await mergeOrAsk(photo, photo.saved, photo.labels, theirs.labels);
    Object.assign(photo, { version: theirs.version, saved: theirs.labels });
    this.adopt(photo, labels, rejected);
    if (rejected) notify("Undo brings back the other version.");
    else notify(`${photo.name} was also changed elsewhere. Both changes are kept.`);
  }
}

export async function mergeOrAsk(photo, base, mine, theirs) {
  const { withMine, withTheirs, conflicts } = merge(base, mine, theirs);
  if (!conflicts) return { labels: withMine };
  $("disputed").textContent = `${counted(conflicts, "face")} in ${photo.name}`;
  if ((await ask($("conflict"))) === "mine") return { labels: withMine, rejected: withTheirs };
  return { labels: withTheirs, rejected: withMine };
}

async function fetchPhoto(id) {
  const { faces, confirmed, ...photo } = await call("GET", `photos/${id}`);
  const labels = { faces, confirmed };
  return { ...photo, labels, saved: labels };
}

// The user's changes to the open file: saved at once, and undone across files.
// A file's list of changes is replaced by an edit, never changed.

import { call } from "./shared/api.js";
import { History } from "./shared/history.js";
import { Saver } from "./shared/saving.js";
import { setProblem } from "./shared/status.js";

const CONFLICT = 409;
const ACTIONS = ["keep", "delete", "draw", "adjust"];

export const trackOf = (change) => change[ACTIONS.find((action) => action in change)];

export class Changes {
  history = new History();
  #files = new Map(); // { changes, version } by key

  // `onSaved()` is called whenever the server has them all.
  constructor(player, onSaved) {
    Object.assign(this, { player, saver: new Saver(() => (this.updating = onSaved())) });
    player.addEventListener("open", () => {
      const { key, changes = [], version } = player.file;
      if (this.saver.has(key)) return;
      if (version !== this.#files.get(key)?.version) this.#forget(key);
      this.#files.set(key, { changes, version });
    });
  }

  get all() {
    return this.#files.get(this.player.file?.key)?.changes ?? [];
  }

  add(...changes) {
    return this.replace([...this.all, ...changes]);
  }

  replace(after) {
    const { file, frame } = this.player;
    this.history.add({ key: file.key, frame: frame.number, before: this.all, after });
    return this.#set(file.key, after);
  }

  undo() {
    return this.history.undo((step) => this.#return(step, step.before));
  }

  redo() {
    return this.history.redo((step) => this.#return(step, step.after));
  }

  async #return(step, changes) {
    await this.player.open(step.key, step.frame);
    if (!step.isForgotten) await this.#set(step.key, changes);
  }

  async #set(key, changes) {
    const file = this.#files.get(key);
    file.changes = changes;
    this.saver.save(key, () => this.#send(key, file));
    await this.saver.settled();
    await this.updating;
  }

  async #send(key, file) {
    try {
      file.version = (await call("PUT", `files/${key}`, file)).version;
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      const { changes, version } = await call("GET", `files/${key}`);
      Object.assign(file, { changes, version });
      this.#forget(key);
      setProblem(
        "action",
        `Your last edit was not saved: ${error.message}. This is what is saved.`,
      );
    }
  }

  // Undoing to a list from before another tab's edits would drop those.
  #forget(key) {
    const { history } = this;
    for (const steps of ["done", "undone"]) {
      for (const step of history[steps]) step.isForgotten ||= step.key === key;
      history[steps] = history[steps].filter((step) => !step.isForgotten);
    }
  }
}

// A page's commands, tied to their keys and buttons, and run one at a time.

import { $ } from "./dom.js";
import { notify, setProblem } from "./status.js";

export class Commands {
  working = false;

  // While `isBlocked()`, as during a drag, commands are dropped.
  constructor(isBlocked) {
    this.isBlocked = isBlocked;
  }

  // Dropped while another runs, so that a key pressed twice cannot act on what was never seen.
  async run(action) {
    if (this.working || this.isBlocked()) return;
    this.working = true;
    document.body.ariaBusy = "true";
    setProblem("action", "");
    notify("");
    try {
      await action();
    } catch (error) {
      if (error.status !== 0) setProblem("action", error.message); // 0 has a message of its own
    }
    this.working = false;
    document.body.ariaBusy = "false";
  }

  // `commands` maps the id of a button, if there is one, to { keys, action(event), once }.
  // With `once`, a held key or a double click acts a single time.
  bind(commands) {
    for (const [id, { action, once }] of Object.entries(commands)) {
      $(id)?.addEventListener("click", (event) => {
        if (!(once && event.detail > 1)) this.run(() => action(event));
      });
    }
    addEventListener("keydown", (event) => {
      const key = keyOf(event);
      const command = Object.values(commands).find(({ keys }) => keys?.includes(key));
      if (!command) return;
      event.preventDefault();
      if (!(command.once && event.repeat)) this.run(() => command.action(event));
    });
    // A click leaves the focus with the picture, so that Enter keeps its meaning.
    addEventListener("mousedown", (event) => {
      if (event.target.closest("dialog, input, select")) return;
      document.activeElement.blur();
      if (event.target.closest("button")) event.preventDefault();
    });
  }
}

// Such as "n" or "ctrl+z"; null if the key is meant for a text field, a button or a dialog.
export function keyOf(event) {
  const pressesButton = ["Enter", " "].includes(event.key) && event.target.closest("button");
  const isInField = event.target.closest("input, select");
  if (isInField || pressesButton || document.querySelector("dialog[open]")) return null;
  if (event.altKey) return null;
  return (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
}

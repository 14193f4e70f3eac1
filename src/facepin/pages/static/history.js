// The steps that can be undone and redone. What a step holds is the page's own matter.

const MOST_STEPS = 500;

export class History {
  done = [];
  undone = [];

  get last() {
    return this.done.at(-1);
  }

  add(step) {
    this.done = [...this.done.slice(1 - MOST_STEPS), step];
    this.undone = [];
  }

  // `apply(step)` does the work. If it fails, the step stays where it was.
  undo(apply) {
    return this.#move(this.done, this.undone, apply);
  }

  redo(apply) {
    return this.#move(this.undone, this.done, apply);
  }

  async #move(from, to, apply) {
    const step = from.at(-1);
    if (!step) return;
    await apply(step);
    from.pop();
    to.push(step);
  }
}

// The open photo, what is selected in it, and every edit with its undoing.

import { call, fetchImage } from "./api.js";
import * as faces from "./faces.js";

const MOST_UNDO = 500;

export class Editor extends EventTarget {
  photo = null;
  image = null;
  faceIndex = 0;
  point = 0;
  mode = null; // "add" a face, or "place" a hidden point whose position is not known
  undone = [];
  done = [];
  #before = null;

  constructor(scheme, view, saver) {
    super();
    Object.assign(this, { scheme, view, saver, count: scheme.points.length });
  }

  get face() {
    return this.photo?.faces[this.faceIndex];
  }

  get position() {
    return this.face && faces.position(this.face, this.point);
  }

  get placing() {
    return Boolean(this.face) && (this.mode === "place" || faces.isWaiting(this.face, this.point));
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  async open(id) {
    await this.saver.settled();
    const [photo, image] = await Promise.all([
      call("GET", `photos/${id}`),
      fetchImage(id).catch((error) => error),
    ]);
    if (image instanceof Error) photo.error ??= image.message;
    this.image?.close();
    this.image = photo.error ? null : image;
    // Undo steps hold the photo as this page last saved it, and still apply if nobody else has.
    const known = [...this.done, ...this.undone].find((step) => step.photo.id === id)?.photo;
    if (known && known.version !== photo.version) this.forget(known);
    this.photo = known?.version === photo.version ? known : photo;
    this.selectFace(this.#leastSure() ?? 0);
    if (this.photo.faces.length === 1) this.fitFace();
    else this.fitPhoto();
  }

  forget(photo) {
    this.done = this.done.filter((step) => step.photo !== photo);
    this.undone = this.undone.filter((step) => step.photo !== photo);
  }

  fitFace() {
    if (!this.face) return this.fitPhoto();
    this.view.fit(faces.bounds(this.face), 1.45);
    this.changed();
  }

  fitPhoto() {
    this.view.fit([0, 0, this.photo.width ?? 1, this.photo.height ?? 1], 1.04);
    this.changed();
  }

  selectFace(index) {
    this.faceIndex = index;
    this.selectPoint(this.#firstWaiting(this.face) ?? this.point);
  }

  selectPoint(index) {
    this.point = (index + this.count) % this.count || 0;
    this.mode = null;
    this.changed();
  }

  // An edit that takes a while, such as a drag, lies between `begin` and `commit`.
  begin() {
    this.#before ??= this.#snapshot();
  }

  commit(continues = false) {
    const before = this.#before,
      after = this.#snapshot(),
      last = this.done.at(-1);
    this.#before = null;
    if (before && before.labels !== after.labels) {
      if (continues && last?.photo === this.photo) last.after = after;
      else this.done = [...this.done.slice(-MOST_UNDO), { photo: this.photo, before, after }];
      this.undone = [];
      this.saver.save(this.photo);
    }
    this.changed();
  }

  edit(change, continues = false) {
    if (!this.image) return;
    this.begin();
    change();
    this.commit(continues);
  }

  undo() {
    return this.#travel("done", "undone", "before");
  }

  redo() {
    return this.#travel("undone", "done", "after");
  }

  put(point) {
    if (!this.face || !this.count) return;
    const placing = this.placing;
    this.edit(() => faces.place(this.face, this.point, point, this.count));
    if (placing) this.selectFace(this.faceIndex);
  }

  nudge(dx, dy, continues) {
    const point = this.face?.landmarks?.[this.point];
    if (point)
      this.edit(
        () => faces.place(this.face, this.point, [point[0] + dx, point[1] + dy], this.count),
        continues,
      );
  }

  toggleHidden() {
    if (!this.face || !this.count) return;
    if (!faces.isHidden(this.face, this.point)) {
      const placing = this.placing;
      this.edit(() => faces.hide(this.face, this.point, this.count));
      if (placing) this.selectFace(this.faceIndex);
    } else if (this.position) this.put(this.position);
    else this.toggleMode("place");
  }

  toggleMode(mode) {
    this.mode = this.mode === mode || !this.image ? null : mode;
    this.changed();
  }

  async addFace(box) {
    const answer = await call("POST", `photos/${this.photo.id}/propose`, { box });
    this.edit(() => {
      this.photo.faces.push(...answer.faces);
      this.photo.confirmed = false;
      this.selectFace(this.photo.faces.length - 1);
    });
    this.fitFace();
  }

  removeFace() {
    if (!this.face) return;
    this.edit(() => {
      this.photo.faces.splice(this.faceIndex, 1);
      this.photo.confirmed = false;
      this.selectFace(this.#leastSure() ?? 0);
    });
    this.fitFace();
  }

  async proposeAgain() {
    await this.saver.settled();
    const answer = await call("POST", `photos/${this.photo.id}/propose`, {});
    const kept = this.photo.faces.filter(faces.isConfirmed);
    const isNew = (face) =>
      !kept.some((old) => faces.contains(face.box, faces.centre(faces.bounds(old))));
    this.edit(() => {
      this.photo.faces = [...kept, ...answer.faces.filter(isNew)];
      this.selectFace(this.#leastSure() ?? 0);
    });
  }

  // Resolves to "waiting" if a point must be placed first, "more" faces, or "done" with the photo.
  async confirm(all) {
    const chosen = all ? this.photo.faces : this.photo.faces.filter((face) => face === this.face);
    const unready = chosen.find((face) => this.#firstWaiting(face) !== undefined);
    if (unready) {
      this.selectFace(this.photo.faces.indexOf(unready));
      return "waiting";
    }
    this.edit(() => {
      chosen.forEach(faces.confirm);
      if (!chosen.length) this.photo.confirmed = true;
    });
    if (this.#leastSure() === undefined) return "done";
    await this.#fillWaiting();
    this.selectFace(this.#leastSure() ?? 0);
    this.fitFace();
    return "more";
  }

  // The face just confirmed shows the server where a new scheme's points lie on the others.
  async #fillWaiting() {
    if (this.photo.faces.every((face) => this.#firstWaiting(face) === undefined)) return;
    await this.saver.settled();
    const answer = await call("POST", `photos/${this.photo.id}/propose`, {});
    this.edit(() => {
      for (const face of this.photo.faces) {
        const middle = faces.centre(faces.bounds(face));
        const proposal = answer.faces.find((other) => faces.contains(other.box, middle));
        proposal?.landmarks.forEach(
          (point, i) =>
            point && faces.isWaiting(face, i) && faces.place(face, i, point, this.count),
        );
      }
    }, true);
  }

  #firstWaiting(face) {
    const index = face ? this.scheme.points.findIndex((_, i) => faces.isWaiting(face, i)) : -1;
    return index < 0 ? undefined : index;
  }

  #leastSure() {
    const open = this.photo.faces.filter((face) => !faces.isConfirmed(face));
    const [least] = open.sort((a, b) => faces.sureness(a) - faces.sureness(b));
    return least && this.photo.faces.indexOf(least);
  }

  #snapshot() {
    const labels = JSON.stringify({ faces: this.photo.faces, confirmed: this.photo.confirmed });
    return { labels, faceIndex: this.faceIndex, point: this.point };
  }

  async #travel(from, to, side) {
    const step = this[from].at(-1);
    if (!step || this.#before) return;
    const elsewhere = step.photo !== this.photo;
    if (elsewhere) await this.open(step.photo.id);
    if (step.photo !== this.photo) return; // it was changed elsewhere, so the step is void
    this[to].push(this[from].pop());
    const { labels, faceIndex, point } = step[side],
      moved = faceIndex !== this.faceIndex;
    Object.assign(this.photo, JSON.parse(labels));
    Object.assign(this, { faceIndex, point, mode: null });
    this.saver.save(this.photo);
    if (elsewhere || moved) this.fitFace();
    this.changed();
  }
}

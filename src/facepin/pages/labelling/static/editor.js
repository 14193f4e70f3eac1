// The open photo, what is selected in it and in view, and how edits are recorded and undone.

import * as faces from "./faces.js";
import { counterparts, merge, same } from "./merge.js";
import { mergeOrAsk, Photos } from "./photos.js";
import { fetchImage } from "./shared/api.js";
import * as boxes from "./shared/boxes.js";
import { History } from "./shared/history.js";

const SMALLEST_SEEN = 24; // screen pixels

export class Editor extends EventTarget {
  photo = null;
  image = null;
  faceIndex = 0;
  point = 0;
  mode = null; // "add" a face, or "place" a hidden point whose position is not known
  history = new History(); // of { id, before, after, kind }: labels with their selection
  #draft = null; // { before, labels } during an edit

  constructor(scheme, view, saver) {
    super();
    Object.assign(this, { scheme, view, saver, count: scheme.points.length });
    this.photos = new Photos(saver, (...merged) => this.#adopt(...merged));
  }

  get labels() {
    return this.#draft?.labels ?? this.photo?.labels;
  }

  get faces() {
    return this.image ? this.labels.faces : [];
  }

  get face() {
    return this.faces[this.faceIndex];
  }

  get position() {
    return this.face && faces.position(this.face, this.point);
  }

  // The point that the next click places, if there is one.
  get pending() {
    if (!this.face) return undefined;
    const isSelected = this.mode === "place" || faces.isWaiting(this.face, this.point);
    return isSelected ? this.point : this.firstWaiting(this.face);
  }

  get placing() {
    return this.pending !== undefined;
  }

  // Is enough of the selected face on the screen, and large enough, for the user to judge it?
  get faceInSight() {
    const box = faces.extent(this.face);
    const { visible, scale } = this.view;
    const shown = boxes.area(boxes.intersection(box, visible));
    const most = Math.min(boxes.area(box), boxes.area(visible));
    return shown >= most / 3 && Math.max(...boxes.sides(box)) * scale >= SMALLEST_SEEN;
  }

  firstWaiting(face) {
    const index = this.scheme.points.findIndex((_, i) => faces.isWaiting(face, i));
    return index < 0 ? undefined : index;
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  async open(id) {
    const [photo, image] = await Promise.all([
      this.photos.load(id),
      fetchImage(`photos/${id}/image`).catch((error) => error),
    ]);
    if (image.status === 0) throw image; // the server is away, and the photo may be sound
    photo.error ??= image.message;
    this.image?.close();
    Object.assign(this, { photo, image: photo.error ? null : image });
    this.selectNextFace();
  }

  fitFace() {
    if (!this.face) return this.fitPhoto();
    this.view.fit(faces.extent(this.face), 1.45);
    this.changed();
  }

  fitPhoto() {
    this.view.fit([0, 0, this.image?.width ?? 1, this.image?.height ?? 1], 1.04);
    this.changed();
  }

  // The view follows the selection, so that nothing is done to a face unseen.
  selectFace(index) {
    this.faceIndex = index;
    this.resumePlacing();
    this.fitFace();
  }

  // The first of the unconfirmed faces: one that is half corrected, else by the photo's order.
  selectNextFace() {
    const urgency = (face) =>
      this.photo.clear_first ? faces.clarity(face) : -faces.confidence(face);
    const [first] = this.faces
      .filter((face) => !faces.isConfirmed(face))
      .sort((a, b) => faces.hasHandWork(b) - faces.hasHandWork(a) || urgency(b) - urgency(a));
    this.selectFace(first ? this.faces.indexOf(first) : 0);
  }

  selectPoint(index) {
    this.point = (index + this.count) % this.count || 0;
    this.mode = null;
    this.changed();
  }

  resumePlacing() {
    this.selectPoint((this.face && this.firstWaiting(this.face)) ?? this.point);
  }

  revealPoint() {
    if (this.position) this.view.reveal(this.position);
    this.changed();
  }

  toggleMode(mode) {
    this.mode = this.mode === mode || !this.image ? null : mode;
    this.changed();
  }

  // Between `begin` and `commit` or `cancel`, `faces` is a copy that may be changed.
  begin() {
    this.#draft = { before: this.#snapshot(), labels: structuredClone(this.photo.labels) };
  }

  cancel() {
    this.#draft = null;
    this.resumePlacing();
  }

  // `kind` is kept with the undo step. With `continues`, the edit joins the step before it.
  commit({ kind, continues } = {}) {
    const { photo, history } = this;
    const { before, labels } = this.#draft;
    const after = this.#snapshot();
    const selected = this.face;
    this.#draft = null;
    if (!same(before.labels, labels)) {
      if (continues && history.last?.id === photo.id) history.last.after = after;
      else history.add({ id: photo.id, before, after, kind });
      // A merge may have replaced the photo's labels since `begin`.
      this.#replaceLabels(merge(before.labels, labels, photo.labels).withMine, selected);
      this.photos.save(photo);
    }
    this.changed();
  }

  edit(change, options) {
    if (!this.image) return;
    this.begin();
    change(this.labels);
    this.commit(options);
  }

  undo() {
    return this.history.undo((step) => this.#restore(step.id, step.after, step.before));
  }

  redo() {
    return this.history.redo((step) => this.#restore(step.id, step.before, step.after));
  }

  #snapshot() {
    return { labels: this.labels, faceIndex: this.faceIndex, point: this.point };
  }

  // Applies only the difference between two snapshots, so that other tabs' edits stay.
  async #restore(id, from, to) {
    const elsewhere = id !== this.photo.id;
    if (elsewhere) await this.open(id);
    const { photo, faceIndex } = this;
    const { labels } = await mergeOrAsk(photo, from.labels, to.labels, photo.labels);
    this.#replaceLabels(labels, to.labels.faces[to.faceIndex]);
    this.photos.save(photo);
    this.selectPoint(to.point);
    if (elsewhere || faceIndex !== this.faceIndex || !this.face || !this.faceInSight)
      this.fitFace();
    else this.revealPoint();
  }

  #adopt(photo, labels, rejected) {
    if (rejected) {
      const [before, after] = [rejected, labels].map((one) => ({
        ...this.#snapshot(),
        labels: one,
      }));
      this.history.add({ id: photo.id, before, after });
    }
    if (photo !== this.photo || this.#draft) photo.labels = labels;
    else this.#replaceLabels(labels, this.face);
    this.changed();
  }

  // The selection stays on what has become of the face `selected`.
  #replaceLabels(labels, selected) {
    this.photo.labels = labels;
    const successor = selected && counterparts([selected], labels.faces).get(selected);
    if (labels.faces.includes(selected)) this.faceIndex = labels.faces.indexOf(selected);
    else if (successor) this.faceIndex = labels.faces.indexOf(successor);
    else this.selectNextFace();
  }
}

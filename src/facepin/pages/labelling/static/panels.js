// The text and buttons round the photo. Names go in as text, never as markup.

import * as faces from "./faces.js";

export const $ = (id) => document.getElementById(id);

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function row(name, note, onclick) {
  const button = element("button", { title: name, onclick });
  button.append(element("span"), element("small", { textContent: note }));
  button.firstChild.append(element("bdi", { textContent: name }));
  return button;
}

export class Panels {
  #shownPoint = null;

  constructor(editor) {
    this.editor = editor;
    const { points, groups } = editor.scheme;
    const groupOf = new Map(
      Object.entries(groups)
        .reverse()
        .flatMap(([name, members]) => members.map((i) => [i, name])),
    );
    this.rows = points.map((name, i) => {
      const button = row(name, "", () => {
        editor.selectPoint(i);
        if (editor.position) editor.view.reveal(editor.position);
      });
      if (groupOf.get(i) !== groupOf.get(i - 1))
        $("points").append(element("h2", { textContent: groupOf.get(i) ?? "other" }));
      $("points").append(button);
      return button;
    });
  }

  show() {
    const { editor } = this,
      { photo, face } = editor;
    $("name").textContent = photo.name;
    document.title = `${photo.name} - facepin label`;
    $("undo").disabled = !editor.done.length;
    $("redo").disabled = !editor.undone.length;
    for (const id of ["remove", "hide", "fit-face"]) $(id).disabled = !face;
    for (const id of ["add", "propose", "confirm"]) $(id).disabled = !editor.image;
    $("add").ariaPressed = editor.mode === "add";
    $("hide").firstChild.textContent =
      face && faces.isHidden(face, editor.point) ? "Show point" : "Hide point";
    const settled = face ? faces.isConfirmed(face) : photo.confirmed;
    $("confirm").firstChild.textContent = settled
      ? "Go on"
      : face
        ? "Confirm face"
        : "Confirm: no faces";
    $("state").className = settled ? "confirmed" : "proposed";
    $("state").textContent = settled
      ? "Confirmed"
      : face
        ? "Model-labelled, not yet confirmed"
        : "";
    $("hint").textContent = this.#hint();
    $("hint").classList.toggle("urgent", Boolean(editor.mode || editor.placing));
    this.#showFaces();
    this.#showPoints();
  }

  #hint() {
    const { photo, face, mode, placing, scheme, point } = this.editor;
    if (photo.error) return `This photo cannot be shown (${photo.error}). Press N for the next.`;
    if (mode === "add") return "Drag a box round the face. Esc cancels.";
    const name = scheme.points[point],
      side = /left|right/i.exec(name);
    const click = `Click where ${name} is${side ? ` (the person's own ${side[0].toLowerCase()})` : ""}`;
    if (mode === "place") return `${click}. Esc cancels.`;
    if (placing) return `${click}, or press H if it cannot be seen.`;
    if (!face)
      return photo.confirmed
        ? ""
        : "No faces here. Press A to add one, or Enter if there are none.";
    if (faces.isConfirmed(face)) return "";
    return "Drag any point that is off, then press Enter. Not a face? Press Del.";
  }

  #showFaces() {
    const { editor } = this;
    const chips = editor.photo.faces.map((face, i) => {
      const confirmed = faces.isConfirmed(face);
      return element("button", {
        textContent: `${editor.photo.faces.length < 4 ? "Face " : ""}${i + 1}${confirmed ? " \u2713" : ""}`,
        className: confirmed ? "confirmed" : "proposed",
        ariaPressed: i === editor.faceIndex,
        onclick: () => {
          editor.selectFace(i);
          editor.fitFace();
        },
      });
    });
    $("faces").replaceChildren(...chips);
  }

  #showPoints() {
    const { face, point } = this.editor;
    $("points").hidden = !face;
    if (!face) return;
    this.rows.forEach((button, i) => {
      const place = face.landmarks?.[i]?.map((value) => value.toFixed(1)).join(", ");
      button.lastChild.textContent = place ?? (faces.isHidden(face, i) ? "hidden" : "to place");
      button.className = faces.isWaiting(face, i) ? "waiting" : "";
      button.ariaPressed = i === point;
    });
    if (point !== this.#shownPoint) this.rows[point]?.scrollIntoView({ block: "nearest" });
    this.#shownPoint = point;
  }
}

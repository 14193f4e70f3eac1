// The text and buttons round the photo.

import * as faces from "./faces.js";
import { $, element, row } from "./shared/dom.js";

export class Panels {
  #shownPoint = null;

  constructor(editor, commands) {
    Object.assign(this, { editor, commands });
    const { points, groups } = editor.scheme;
    const groupOf = (i) => Object.keys(groups).find((name) => groups[name].includes(i));
    this.rows = points.map((name, i) => {
      const select = () => {
        editor.selectPoint(i);
        editor.revealPoint();
      };
      const button = row(name, "", () => commands.run(select));
      if (groupOf(i) !== groupOf(i - 1)) {
        $("points").append(element("h2", { textContent: groupOf(i) ?? "other" }));
      }
      $("points").append(button);
      return button;
    });
  }

  show() {
    const { photo, face, history, image, mode, placing, point } = this.editor;
    if (!photo) return;
    $("name").textContent = photo.name;
    document.title = `${photo.name} - facepin label`;
    $("unreadable").textContent = photo.error ?? "";
    $("undo").disabled = !history.done.length;
    $("redo").disabled = !history.undone.length;
    for (const id of ["remove", "hide", "fit-face"]) $(id).disabled = !face;
    for (const id of ["add", "propose"]) $(id).disabled = !image;
    $("add").ariaPressed = mode === "add";
    const isHidden = face && faces.isHidden(face, point);
    $("hide").firstChild.textContent = isHidden ? "Show point" : "Hide point";
    $("hint").textContent = this.#hint();
    $("hint").classList.toggle("urgent", Boolean(mode || placing));
    this.#showState();
    this.#showFaces();
    this.#showPoints();
  }

  #hint() {
    const { labels, image, face, mode, pending, point, scheme } = this.editor;
    if (!image) return "This photo cannot be shown. Press Enter to skip it.";
    if (mode === "add") return "Drag a box round the face. Esc cancels.";
    if (pending !== undefined) {
      const name = scheme.points[pending];
      const side = /left|right/i.exec(name)?.[0].toLowerCase();
      const click = `Click where ${name} is${side ? ` (the person's own ${side})` : ""}`;
      if (mode === "place") return `${click}. Esc cancels.`;
      return pending === point ? `${click}, or press H if it cannot be seen.` : `${click}.`;
    }
    if (!face) {
      return labels.confirmed
        ? ""
        : "No faces here. Press A to add one, or Enter if there are none.";
    }
    if (faces.isConfirmed(face)) return "";
    return "Drag any point that is off, then press Enter. Not a face? Press Del.";
  }

  #showState() {
    const [action, state, isConfirmed] = this.#state();
    $("confirm").firstChild.textContent = action;
    $("state").textContent = state;
    $("state").className = isConfirmed ? "confirmed" : "proposed";
  }

  // What Enter does, the selected face's state, and whether that is final.
  #state() {
    const { labels, image, face, faceIndex } = this.editor;
    if (!image) return ["Skip photo", "", false];
    if (!face) {
      return labels.confirmed
        ? ["Go on", "Confirmed: no faces", true]
        : ["Confirm: no faces", "", false];
    }
    const which = `Face ${faceIndex + 1} of ${labels.faces.length}`;
    if (faces.isConfirmed(face)) return ["Go on", `${which}: Confirmed`, true];
    return ["Confirm face", `${which}: ${face.edited ? "Not yet confirmed" : "Proposed"}`, false];
  }

  #showFaces() {
    const { editor, commands } = this;
    const chips = editor.faces.map((face, i) => {
      const isConfirmed = faces.isConfirmed(face);
      return element("button", {
        textContent: `${i + 1}${isConfirmed ? "\u2713" : ""}`,
        title: `Face ${i + 1}`,
        className: isConfirmed ? "confirmed" : `proposed${face.edited ? " edited" : ""}`,
        ariaPressed: i === editor.faceIndex,
        onclick: () => commands.run(() => editor.selectFace(i)),
      });
    });
    $("faces").replaceChildren(...chips);
    scrollWithin($("faces"), chips[editor.faceIndex]);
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
    if (point !== this.#shownPoint) scrollWithin($("points"), this.rows[point]);
    this.#shownPoint = point;
  }
}

// `scrollIntoView` would scroll the whole panel too, and take the Confirm button away.
function scrollWithin(list, item) {
  if (!item) return;
  const [outer, inner] = [list, item].map((node) => node.getBoundingClientRect());
  list.scrollTop += Math.min(0, inner.top - outer.top) + Math.max(0, inner.bottom - outer.bottom);
}

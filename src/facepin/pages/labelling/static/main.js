// The page's parts joined, and its commands with their keys.

import { call } from "./api.js";
import { Editor } from "./editor.js";
import { $, Panels } from "./panels.js";
import { Pointer } from "./pointer.js";
import { Queue } from "./queue.js";
import { Saver } from "./saving.js";
import { View } from "./view.js";

const MAGNIFICATION = 3;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const about = await call("GET", "about");
const view = new View($("canvas")),
  magnifier = new View($("magnifier"));
const saver = new Saver(reportSave, settleConflict);
export const editor = new Editor(about.scheme, view, saver);
const panels = new Panels(editor),
  queue = new Queue(editor, run),
  pointer = new Pointer(editor, run, redraw);
let working = false,
  bare = false,
  frame = null;

function showProblem(text) {
  Object.assign($("problem"), { textContent: text, hidden: !text });
}

// One action at a time, so that a key pressed twice cannot confirm a photo that was never seen.
async function run(action) {
  if (working || pointer.busy) return;
  working = document.body.ariaBusy = true;
  try {
    if (!saver.busy) showProblem("");
    await action();
  } catch (error) {
    showProblem(error.message);
  }
  working = document.body.ariaBusy = false;
}

function reportSave(error) {
  $("saved").textContent = error ? "Not saved" : "Saved";
  showProblem(
    error && error.status !== 409
      ? `Not saved: ${error.message}. Keep this page open; it will try again.`
      : "",
  );
  if (!error) queue.refresh();
}

async function settleConflict(photo) {
  const dialog = $("conflict");
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  const saved = await call("GET", `photos/${photo.id}`);
  photo.version = saved.version;
  if (dialog.returnValue === "mine") return "mine";
  Object.assign(photo, saved);
  editor.forget(photo);
  editor.selectFace(0);
  return "theirs";
}

function redraw() {
  frame ??= requestAnimationFrame(() => {
    frame = null;
    if (editor.photo) draw();
  });
}

function draw() {
  const { photo, face, image, scheme, point } = editor;
  view.drawPhoto(image);
  const spot = (editor.placing && pointer.at) || editor.position;
  magnifier.scale = Math.max(1, Math.min(40, view.scale * MAGNIFICATION));
  if (spot) magnifier.centre = spot;
  magnifier.drawPhoto(spot && image);
  if (bare || !image) return;
  for (const other of photo.faces) view.drawFace(other, scheme, other === face ? point : null);
  if (pointer.box) view.drawBox(pointer.box);
  const hovered =
    !pointer.busy && pointer.hover?.point !== undefined && photo.faces[pointer.hover.faceIndex];
  const hoveredAt = hovered && hovered.landmarks?.[pointer.hover.point];
  if (hoveredAt) {
    const [x, y] = view.toScreen(hoveredAt);
    view.drawName(scheme.points[pointer.hover.point], [x + 12, y - 32]);
  }
  if (spot) {
    magnifier.drawPoints(face, scheme, point, point);
    magnifier.drawCrosshair(spot);
    magnifier.drawName(scheme.points[point], [0, 0]);
  }
}

async function confirm(all) {
  if (!editor.image) return;
  const { photo } = editor,
    outcome = await editor.confirm(all);
  if (outcome === "waiting") $("hint").animate({ scale: [1, 1.12, 1] }, 350);
  if (outcome !== "done") return;
  await saver.settled();
  if (photo.faces.some((face) => face.model_labelled)) return; // a conflict brought proposals back
  if (await queue.next()) return;
  if (await queue.isFinished()) $("finished").showModal();
}

function stepPoint(way) {
  editor.selectPoint(editor.point + way);
  if (editor.position) view.reveal(editor.position);
}

function zoom(factor) {
  view.zoom(factor, editor.position ?? view.centre);
  redraw();
}

async function travel(way) {
  await editor[way]();
  queue.arrived();
}

// By the id of the command's button, if it has one.
const commands = {
  confirm: [["enter"], (event) => confirm(event.shiftKey)],
  next: [
    ["n", "pagedown"],
    async () => (await queue.next()) || showProblem("There is no other photo in this list."),
  ],
  previous: [["p", "pageup"], () => queue.previous()],
  undo: [["ctrl+z"], (event) => travel(event.shiftKey ? "redo" : "undo")],
  redo: [["ctrl+y"], () => travel("redo")],
  add: [["a"], () => editor.toggleMode("add")],
  cancel: [["escape"], () => editor.toggleMode(null)],
  remove: [["delete", "backspace"], () => editor.removeFace()],
  hide: [["h"], () => editor.toggleHidden()],
  propose: [["r"], () => editor.proposeAgain()],
  "next-point": [["."], () => stepPoint(1)],
  "previous-point": [[","], () => stepPoint(-1)],
  "zoom-in": [["+", "="], () => zoom(1.4)],
  "zoom-out": [["-"], () => zoom(1 / 1.4)],
  "fit-face": [["f"], () => editor.fitFace()],
  "fit-photo": [["0"], () => editor.fitPhoto()],
  help: [["?"], () => $("keys").showModal()],
};

for (const [id, [, action]] of Object.entries(commands))
  $(id)?.addEventListener("click", (event) => run(() => action(event)));

// A click leaves the focus with the photo, so that Enter goes on meaning "confirm".
addEventListener("mousedown", (event) => {
  if (event.target.closest("dialog, input")) return;
  document.activeElement.blur();
  if (event.target.closest("button")) event.preventDefault();
});

addEventListener("keydown", (event) => {
  const typing =
    event.target.closest("input") || (event.key === "Enter" && event.target.closest("button"));
  if (typing || event.altKey || !editor.photo || document.querySelector("dialog[open]")) return;
  const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
  const [, action] = Object.values(commands).find(([keys]) => keys.includes(key)) ?? [];
  if (key === "v") showBare(true);
  else if (event.key in ARROWS) {
    const [dx, dy] = ARROWS[event.key].map((way) => way * (event.shiftKey ? 0.1 : 1));
    if (!working && !pointer.busy) editor.nudge(dx, dy, event.repeat);
  } else if (!action) return;
  else if (!(event.repeat && ["enter", "delete", "backspace"].includes(key)))
    run(() => action(event));
  event.preventDefault();
});
addEventListener("keyup", (event) => event.key.toLowerCase() === "v" && showBare(false));
addEventListener("blur", () => showBare(false));

function showBare(wanted) {
  bare = wanted;
  redraw();
}

$("magnifier").onclick = (event) =>
  editor.position && run(() => editor.put(magnifier.toPhoto(event)));
new ResizeObserver(redraw).observe($("canvas"));
editor.addEventListener("change", () => {
  if (saver.busy && $("problem").hidden) $("saved").textContent = "Saving\u2026";
  panels.show();
  redraw();
});

$("command").textContent = about.command;
await run(async () => {
  const remembered =
    /^#\w+$/.test(location.hash) &&
    (await queue.open(location.hash.slice(1)).then(
      () => true,
      () => false,
    ));
  if (remembered || (await queue.next())) return;
  $("done").click();
  await queue.next();
  $("finished").showModal();
});

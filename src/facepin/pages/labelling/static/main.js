// The page's parts joined, and its commands with their keys.

import { Editor } from "./editor.js";
import * as edits from "./edits.js";
import { paint } from "./painter.js";
import { Panels } from "./panels.js";
import { Pointer } from "./pointer.js";
import { Queue } from "./queue.js";
import { call } from "./shared/api.js";
import { Commands, keyOf } from "./shared/commands.js";
import { $ } from "./shared/dom.js";
import { Saver } from "./shared/saving.js";
import { notify } from "./shared/status.js";
import { View } from "./shared/view.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

let bare = false;
let frame = null;

const about = await call("GET", "about");
const view = new View($("canvas"), redraw);
const magnifier = new View($("magnifier"), redraw);
export const editor = new Editor(about.scheme, view, new Saver(() => queue.refresh()));
const commands = new Commands(() => pointer.gestures.busy);
const panels = new Panels(editor, commands);
const queue = new Queue(editor, commands);
const pointer = new Pointer(editor, commands, redraw);

function redraw() {
  frame ??= requestAnimationFrame(() => {
    frame = null;
    paint(editor, pointer, magnifier, bare);
  });
}

function showBare(wanted) {
  bare = wanted;
  redraw();
}

async function confirm(event) {
  if (!editor.photo) return;
  if (editor.image) {
    const outcome = await edits.confirm(editor, event.shiftKey);
    if (outcome === "refused") $("hint").animate({ opacity: [1, 0.3, 1] }, 350);
    if (outcome !== "done") return;
  } else await call("POST", `photos/${editor.photo.id}/skip`, {});
  if (!(await queue.nextToWorkOn()) && (await queue.isFinished())) $("finished").showModal();
}

async function nextPhoto() {
  if (!(await queue.next())) notify("There is no other photo in this list.");
}

async function travel(way) {
  await editor[way]();
  queue.arrived();
}

function stepFace(way) {
  const count = editor.faces.length;
  if (count) editor.selectFace((editor.faceIndex + way + count) % count);
}

function stepPoint(way) {
  editor.selectPoint(editor.point + way);
  editor.revealPoint();
}

function nudge(event) {
  const offset = ARROWS[keyOf(event)].map((way) => way * (event.shiftKey ? 0.1 : 1));
  edits.nudgePoint(editor, offset, event.repeat);
}

function zoom(factor) {
  view.zoom(factor, editor.position ?? view.centre);
  redraw();
}

function putInMagnifier(event) {
  if (editor.position) edits.putPoint(editor, editor.point, magnifier.toPhoto(event));
}

commands.bind({
  confirm: { keys: ["enter"], action: confirm, once: true },
  remove: { keys: ["delete"], action: () => edits.removeFace(editor), once: true },
  "take-back": { keys: ["backspace"], action: () => edits.backspace(editor), once: true },
  hide: { keys: ["h"], action: () => edits.toggleHidden(editor), once: true },
  propose: { keys: ["r"], action: () => edits.proposeAgain(editor), once: true },
  add: { keys: ["a"], action: () => editor.toggleMode("add"), once: true },
  magnifier: { action: putInMagnifier, once: true },
  cancel: { keys: ["escape"], action: () => editor.toggleMode(null) },
  nudge: { keys: Object.keys(ARROWS), action: nudge },
  undo: { keys: ["ctrl+z"], action: (event) => travel(event.shiftKey ? "redo" : "undo") },
  redo: { keys: ["ctrl+y"], action: () => travel("redo") },
  next: { keys: ["n", "pagedown"], action: nextPhoto },
  previous: { keys: ["p", "pageup"], action: () => queue.previous() },
  "next-face": { keys: ["k", "]"], action: () => stepFace(1) },
  "previous-face": { keys: ["j", "["], action: () => stepFace(-1) },
  "next-point": { keys: ["."], action: () => stepPoint(1) },
  "previous-point": { keys: [","], action: () => stepPoint(-1) },
  "zoom-in": { keys: ["+", "="], action: () => zoom(1.4) },
  "zoom-out": { keys: ["-"], action: () => zoom(1 / 1.4) },
  "fit-face": { keys: ["f"], action: () => editor.fitFace() },
  "fit-photo": { keys: ["0"], action: () => editor.fitPhoto() },
  help: { keys: ["?"], action: () => $("keys").showModal() },
});
addEventListener("keydown", (event) => keyOf(event) === "v" && showBare(true));
addEventListener("keyup", (event) => event.key.toLowerCase() === "v" && showBare(false));
addEventListener("blur", () => showBare(false));
editor.addEventListener("change", () => {
  panels.show();
  redraw();
});

async function openFirstPhoto() {
  const remembered = /^#(\w+)$/.exec(location.hash)?.[1];
  if (remembered) await queue.open(remembered).catch(() => {}); // it may have gone since
  if (editor.photo || (await queue.next())) return;
  queue.showList(true);
  await queue.next();
  $("finished").showModal();
}

$("command").textContent = about.command;
await commands.run(openFirstPhoto);
queue.refresh();

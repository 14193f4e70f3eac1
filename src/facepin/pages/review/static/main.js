// The page's parts joined, and its commands with their keys.

import { Changes } from "./changes.js";
import { Doubts } from "./doubts.js";
import { Editor, SCOPES } from "./editor.js";
import { paint } from "./painter.js";
import * as panels from "./panels.js";
import { Player } from "./player.js";
import { Pointer } from "./pointer.js";
import { call } from "./shared/api.js";
import * as boxes from "./shared/boxes.js";
import { Commands } from "./shared/commands.js";
import { $, ask } from "./shared/dom.js";
import { View } from "./shared/view.js";
import { Timeline } from "./timeline.js";

const POLL_MS = 700;
const CONFLICT = 409;

let isOpaque = false;
let fittedSize = null;
let animationFrame = null;
let lastUpdate = Promise.resolve();

const about = await call("GET", "about");
const view = new View($("canvas"), redraw);
const player = new Player(new Map(about.files));
const changes = new Changes(player, () => update(true));
export const editor = Object.assign(new Editor(player, changes), { view });
const commands = new Commands(() => pointer.gestures.busy);
const doubts = new Doubts(editor, commands);
const timeline = new Timeline(editor, commands);
const pointer = new Pointer(view, editor, doubts, commands, redraw);

function redraw() {
  animationFrame ??= requestAnimationFrame(() => {
    animationFrame = null;
    paint(view, editor, pointer.box, doubts.current, isOpaque);
  });
}

function show() {
  if (!player.file) return;
  panels.showPosition(player);
  panels.showTools(editor);
  panels.showAdvice(editor, doubts);
  if (player.frame && `${player.frame.size}` !== fittedSize) fit();
  redraw();
}

function fit() {
  if (!player.frame) return;
  fittedSize = `${player.frame.size}`;
  view.fit([-0.5, -0.5, ...player.frame.size.map((side) => side - 0.5)], 1.02);
  redraw();
}

// One at a time, so that an older answer never follows a newer one.
function update(wasEdited) {
  lastUpdate = lastUpdate.then(() => fetchState(wasEdited)).catch(() => {}); // the next one tries again
  return lastUpdate;
}

async function fetchState(wasEdited) {
  const status = await call("GET", "status");
  await timeline.refresh();
  const { frame, file } = player;
  if (wasEdited || (frame && !frame.searched && frame.number < timeline.searched))
    await player.refresh();
  if (editor.row && file === player.file) await editor.refresh();
  doubts.update(status.doubts, status.doubtCount);
  timeline.showDoubts(status.doubts);
  panels.showSearch(status, player, timeline.searched);
  panels.showFiles(player, status.errors, (key) => commands.run(() => player.open(key)));
  panels.showRendering(status.render, about.output);
}

async function poll() {
  await update(false);
  player.preview().catch(() => {});
  setTimeout(poll, POLL_MS);
}

function stepFile(way) {
  const keys = [...player.names.keys()];
  const key = keys[keys.indexOf(player.file.key) + way];
  return key && player.open(key);
}

// In a video the seek is not waited for, so that a held key scrubs.
async function step(way, event) {
  const { file } = player;
  const target = player.wanted + way * (event.shiftKey && file.moves ? Math.round(file.rate) : 1);
  if (!file.moves) return target < 0 || target >= file.frames ? stepFile(way) : player.seek(target);
  player.pause();
  player.seek(target);
}

function togglePlaying() {
  if (player.playing) return player.pause();
  player.play();
}

function selectNextMask() {
  const { masks } = editor;
  if (masks.length)
    return editor.select(masks[(masks.indexOf(editor.mask) + 1) % masks.length].track);
}

function toggleOpaque() {
  $("opaque").ariaPressed = isOpaque = !isOpaque;
  redraw();
}

function showList(shown) {
  for (const list of ["doubts", "files"]) {
    $(list).hidden = list !== shown;
    $(`${list}-tab`).ariaPressed = list === shown;
  }
}

async function render() {
  await changes.saver.settled();
  if (!changes.saver.isEmpty) throw new Error("Nothing is rendered while an edit is not saved.");
  try {
    await call("POST", "render", {});
  } catch (error) {
    if (error.status !== CONFLICT) throw error;
    if ((await ask($("replace"))) === "yes") await call("POST", "render", { replace: true });
  }
  await update(false);
}

async function stopRendering() {
  await call("POST", "render/cancel", {});
  await update(false);
}

// An edit is for the frame that the user sees, and a key does no more than its button could.
const edit = (button, action) => async () => {
  if (!player.playing && !player.isThere) return;
  await player.pause();
  if (!$(button).disabled) await action();
};

commands.bind({
  play: { keys: [" "], action: togglePlaying, once: true },
  back: { keys: ["arrowleft"], action: (event) => step(-1, event) },
  forward: { keys: ["arrowright"], action: (event) => step(1, event) },
  "previous-file": { keys: ["pageup"], action: () => stepFile(-1) },
  "next-file": { keys: ["pagedown"], action: () => stepFile(1) },
  "first-frame": { keys: ["home"], action: () => player.open(player.file.key, 0) },
  "last-frame": { keys: ["end"], action: () => player.open(player.file.key, Infinity) },
  "next-doubt": { keys: ["n"], action: () => doubts.step(1) },
  "previous-doubt": { keys: ["p"], action: () => doubts.step(-1) },
  mend: { keys: ["m"], action: edit("mend", () => doubts.mend()), once: true },
  dismiss: { keys: ["enter"], action: edit("dismiss", () => doubts.dismiss()), once: true },
  add: { keys: ["a"], action: edit("add", () => editor.setDrawing(!editor.isDrawing)), once: true },
  keep: { keys: ["k"], action: edit("keep", () => editor.toggleClear()), once: true },
  remove: {
    keys: ["delete", "backspace"],
    action: edit("remove", () => editor.remove()),
    once: true,
  },
  extend: { keys: ["e"], action: edit("extend", () => editor.extendToHere()), once: true },
  reset: { action: edit("reset", () => editor.reset()), once: true },
  "next-mask": { keys: ["j"], action: selectNextMask },
  cancel: {
    keys: ["escape"],
    action: () => (editor.isDrawing ? editor.setDrawing(false) : editor.select(null)),
  },
  undo: {
    keys: ["ctrl+z"],
    action: (event) => (event.shiftKey ? changes.redo() : changes.undo()).then(show),
  },
  redo: { keys: ["ctrl+y"], action: () => changes.redo().then(show) },
  opaque: { keys: ["v"], action: toggleOpaque, once: true },
  fit: { keys: ["0"], action: fit },
  wider: { keys: ["-"], action: () => timeline.zoom(2) },
  narrower: { keys: ["+", "="], action: () => timeline.zoom(1 / 2) },
  "doubts-tab": { action: () => showList("doubts") },
  "files-tab": { action: () => showList("files") },
  render: { action: render, once: true },
  "cancel-render": { action: stopRendering },
  help: { keys: ["?"], action: () => $("keys").showModal() },
});

for (const [menu, usual] of [
  ["track-scope", "all"],
  ["drag-scope", "one"],
]) {
  $(menu).append(...Object.entries(SCOPES).map(([value, text]) => new Option(text, value)));
  $(menu).value = usual;
}
addEventListener("change", (event) => event.target.blur()); // so that the keys work again
$("speed").onchange = () => (player.speed = Number($("speed").value));
$("output").textContent = about.output;
$("files-tab").hidden = player.names.size === 1;
for (const part of [player, editor, doubts]) part.addEventListener("change", show);
player.addEventListener("open", () => (fittedSize = null));
doubts.addEventListener(
  "arrive",
  () => doubts.current?.box && view.reveal(boxes.centre(doubts.current.box)),
);

await commands.run(async () => {
  await player.open(about.files[0][0]);
  await update(false);
});
poll();

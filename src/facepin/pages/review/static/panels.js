// The texts and buttons round the picture.

import { KINDS } from "./doubts.js";
import { $, counted, element, number, row } from "./shared/dom.js";
import { trackName } from "./timeline.js";

const FILES_LISTED = 300; // round the open one

const setText = (item, text) => item.textContent !== text && (item.textContent = text);

export function showPosition({ file, frame, playing, names, wanted, isThere }) {
  setText($("name"), file.name);
  setText($("unreadable"), file.error ?? "");
  setText($("play").firstChild, playing ? "Pause" : "Play");
  document.body.classList.toggle("still", !file.moves);
  const parts = [];
  if (frame && file.moves) {
    parts.push(
      clock(frame.time),
      `frame ${number(frame.number)} of 0\u2013${number(file.frames - 1)}`,
    );
    if (!isThere && !playing) parts.push(`going to ${number(wanted)}\u2026`);
  } else if (frame && file.frames > 1) parts.push(`page ${frame.number + 1} of ${file.frames}`);
  if (names.size > 1) {
    parts.push(`file ${number([...names.keys()].indexOf(file.key) + 1)} of ${number(names.size)}`);
  }
  setText($("position"), parts.join(" \u00b7 "));
}

export function showTools(editor) {
  const { row, changes, player } = editor;
  const score = row?.score ? `, best score ${row.score.toFixed(2)}` : "";
  setText($("track"), row ? trackName(row.track) + score : "Click a mask or a track to select it.");
  setText($("keep").firstChild, editor.isClear ? "Mask again" : "Keep clear");
  $("keep").disabled = $("remove").disabled = !row?.spans.some((span) => span.state !== "deleted");
  $("extend").disabled = !editor.canExtend;
  $("reset").disabled = !editor.isEdited;
  $("add").disabled = !player.frame;
  $("add").ariaPressed = editor.isDrawing;
  $("undo").disabled = !changes.history.done.length;
  $("redo").disabled = !changes.history.undone.length;
}

export function showAdvice(editor, doubts) {
  const { frame } = editor.player;
  const kind = KINDS[doubts.current?.kind];
  const isUnsearched = frame !== null && !frame.searched;
  let hint = doubts.list.length
    ? "Start with the doubts, and then look at everything once."
    : "No doubts are left here. Look at everything once before you render.";
  if (isUnsearched) hint = "Not searched yet: dashed boxes show what is likely to be masked.";
  if (kind) hint = kind.question;
  if (editor.isDrawing) hint = "Drag a box round the face. Esc cancels.";
  setText($("hint"), hint);
  $("hint").classList.toggle("urgent", isUnsearched || !!kind || editor.isDrawing);
  $("mend").hidden = !kind?.mend;
  setText($("mend").firstChild, kind?.mend ?? "");
  $("dismiss").hidden = !doubts.current?.id;
  $("next-doubt").disabled = !doubts.list.length;
}

export function showSearch(status, { file, names }, framesSearched) {
  const [done, total] =
    names.size > 1 ? [status.filesDone, names.size] : [framesSearched, file.frames];
  const unit = names.size > 1 ? "file" : "frame";
  const errors = Object.values(status.errors);
  let text = status.searched
    ? "The search is finished."
    : `Searched ${number(done)} of ${counted(total, unit)}\u2026`;
  if (errors.length)
    text = names.size > 1 ? `${text} ${counted(errors.length, "file")} failed.` : errors[0];
  setText($("search"), text);
  $("search").classList.toggle("proposed", errors.length > 0);
  Object.assign($("search-bar"), { hidden: status.searched, max: total, value: done });
}

export function showFiles({ names, file }, errors, open) {
  const keys = [...names.keys()];
  const first = Math.max(0, keys.indexOf(file.key) - FILES_LISTED / 2);
  const listed = new Set([...Object.keys(errors), ...keys.slice(first, first + FILES_LISTED)]);
  const state = JSON.stringify([file.key, errors]);
  if (state === $("files").state) return;
  $("files").state = state;
  $("files").replaceChildren(
    ...[...listed].map((key) => {
      const button = row(names.get(key), key in errors ? "failed" : "", () => open(key));
      button.classList.toggle("failed", key in errors);
      button.ariaPressed = key === file.key;
      return button;
    }),
  );
  $("files").querySelector("[aria-pressed=true]").scrollIntoView({ block: "nearest" });
}

export function showRendering({ state, done, total, problems }, output) {
  const isRunning = state === "waiting" || state === "rendering";
  const texts = {
    waiting: "Rendering starts when the search is finished.",
    rendering: `Rendering\u2026 ${Math.floor((100 * done) / Math.max(1, total))}%`,
    finished: `Written to ${output}`,
    outdated: `${output} lacks your latest edits: render again.`,
    failed: "Rendering failed.",
  };
  $("rendering").hidden = state === "idle";
  setText($("render-state"), texts[state] ?? "");
  $("render-state").className =
    state === "finished" && !problems.length ? "confirmed" : isRunning ? "" : "proposed";
  Object.assign($("render-bar"), {
    hidden: state !== "rendering",
    max: Math.max(1, total),
    value: done,
  });
  $("cancel-render").hidden = !isRunning;
  $("render").disabled = isRunning;
  $("render-problems").replaceChildren(
    ...problems.map((text) => element("li", { textContent: text })),
  );
}

function clock(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

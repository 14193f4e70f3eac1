// What the user can do to the open photo's faces and points.

import * as faces from "./faces.js";
import { counterparts } from "./merge.js";
import { call } from "./shared/api.js";
import { counted } from "./shared/dom.js";
import { notify } from "./shared/status.js";

const PLACING = "placing"; // the kind of undo step that Backspace takes back

export function putPoint(editor, index, spot) {
  const wasWaiting = faces.isWaiting(editor.face, index);
  editor.selectPoint(index);
  editor.edit(() => faces.place(editor.face, index, spot, editor.count), {
    kind: wasWaiting ? PLACING : undefined,
  });
  editor.resumePlacing();
}

export function nudgePoint(editor, [dx, dy], continues) {
  const point = editor.face?.landmarks?.[editor.point];
  if (!point) return;
  const moved = [point[0] + dx, point[1] + dy];
  editor.edit(() => faces.place(editor.face, editor.point, moved, editor.count), { continues });
  editor.revealPoint();
}

export function toggleHidden(editor) {
  const { face, point, position } = editor;
  if (!face || !editor.count || !insistOnSight(editor)) return;
  if (faces.isHidden(face, point)) {
    return position ? putPoint(editor, point, position) : editor.toggleMode("place");
  }
  const kind = faces.isWaiting(face, point) ? PLACING : undefined;
  editor.edit(() => faces.hide(editor.face, point, editor.count), { kind });
  editor.resumePlacing();
}

export async function addFace(editor, box) {
  const answer = await call("POST", `photos/${editor.photo.id}/propose`, { box });
  answer.faces.forEach(faces.markEdited);
  editor.edit((labels) => {
    labels.faces.push(...answer.faces);
    labels.confirmed = false;
    editor.selectFace(labels.faces.length - 1);
  });
}

export function removeFace(editor) {
  if (!editor.face || !insistOnSight(editor)) return;
  editor.edit((labels) => {
    labels.faces.splice(editor.faceIndex, 1);
    editor.selectNextFace();
  });
}

// A Mac's only delete key is Backspace, but among clicks that place points it means "not there".
export function backspace(editor) {
  const step = editor.history.last;
  const onThisFace = step?.id === editor.photo.id && step.after.faceIndex === editor.faceIndex;
  if (onThisFace && step.kind === PLACING) return editor.undo();
  if (editor.placing) return notify("There is no point to take back. Del deletes the face.");
  return removeFace(editor);
}

export async function proposeAgain(editor) {
  if (!editor.image) return;
  await editor.saver.settled(); // the server learns from what has been saved
  const proposals = (await call("POST", `photos/${editor.photo.id}/propose`, {})).faces;
  const fresh = counterparts(editor.faces, proposals);
  const kept = editor.faces.filter(faces.hasHandWork);
  const known = new Set(fresh.values());
  const added = proposals.filter((face) => !known.has(face));
  const renewed = editor.faces.map((face) => (kept.includes(face) ? face : fresh.get(face)));
  const selected = renewed[editor.faceIndex];
  editor.edit((labels) => {
    labels.faces = [...renewed.filter(Boolean), ...added];
    labels.confirmed &&= !labels.faces.length;
    if (selected) editor.selectFace(labels.faces.indexOf(selected));
    else editor.selectNextFace();
  });
  const count = editor.faces.length - kept.length;
  notify(
    `Proposed ${counted(count, "face")} again${added.length ? `, ${added.length} of them new` : ""}. ` +
      `Kept ${kept.length} that you had confirmed or corrected.`,
  );
}

// Resolves to "refused", to "more" if the photo has further faces to confirm, or to "done".
export async function confirm(editor, all) {
  const indices = all ? [...editor.faces.keys()] : editor.face ? [editor.faceIndex] : [];
  const open = indices.filter((index) => !faces.isConfirmed(editor.faces[index]));
  const unready = open.find((index) => editor.firstWaiting(editor.faces[index]) !== undefined);
  if (unready !== undefined) {
    if (unready === editor.faceIndex && editor.faceInSight) editor.resumePlacing();
    else editor.selectFace(unready);
    return "refused";
  }
  if (open.length && !all && !insistOnSight(editor)) return "refused";
  editor.edit((labels) => {
    for (const index of open) faces.confirm(labels.faces[index]);
    labels.confirmed = !labels.faces.length;
  });
  await editor.saver.settled(); // a merge may bring more faces, and the server learns from this one
  if (editor.faces.every(faces.isConfirmed)) return "done";
  editor.selectNextFace();
  await fillWaitingPoints(editor);
  return "more";
}

async function fillWaitingPoints(editor) {
  const asked = editor.faces;
  if (asked.every((face) => editor.firstWaiting(face) === undefined)) return;
  const answer = await call("POST", `photos/${editor.photo.id}/complete`, { faces: asked });
  if (editor.faces !== asked) return;
  editor.edit((labels) => (labels.faces = answer.faces), { continues: true });
  editor.resumePlacing();
}

function insistOnSight(editor) {
  if (editor.faceInSight) return true;
  editor.fitFace();
  notify("This is the selected face. Do that again if you mean it.");
  return false;
}

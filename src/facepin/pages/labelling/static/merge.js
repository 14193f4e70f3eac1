// Joining two sets of changes to a photo's labels, { faces, confirmed }, face by face.
// Faces have no ids, so they are recognised by their content or their place.

import { extent, hasHandWork } from "./faces.js";
import { iou } from "./shared/boxes.js";

const LEAST_IOU = 0.3;

// The server gives keys in its own order, and rounds numbers.
function fingerprint(value) {
  return JSON.stringify(value, (_, item) => {
    if (typeof item === "number") return item.toFixed(2);
    if (!item || typeof item !== "object" || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

export const same = (a, b) => a === b || fingerprint(a) === fingerprint(b);

// For each of `faces` that is also among `others`, perhaps changed, that other one.
export function counterparts(faces, others) {
  const pairs = new Map();
  const free = new Set(others);
  const pair = (face, other) => {
    if (pairs.has(face) || !free.has(other)) return;
    pairs.set(face, other);
    free.delete(other);
  };
  const byContent = new Map(others.map((other) => [fingerprint(other), other]));
  for (const face of faces) pair(face, byContent.get(fingerprint(face)));
  const overlaps = faces
    .filter((face) => !pairs.has(face))
    .flatMap((face) => [...free].map((other) => [iou(extent(face), extent(other)), face, other]))
    .filter(([overlap]) => overlap >= LEAST_IOU);
  for (const [, face, other] of overlaps.sort((a, b) => b[0] - a[0])) pair(face, other);
  return pairs;
}

// `mine` and `theirs` were both made from `base`. The result has both sides' changes twice: with
// my version of each face that both changed, and with theirs. `conflicts` counts those faces.
export function merge(base, mine, theirs) {
  if (same(base, theirs)) return { withMine: mine, withTheirs: mine, conflicts: 0 };
  const outcomes = versions(base.faces, mine.faces, theirs.faces).map(choose);
  const confirmed = mine.confirmed === base.confirmed ? theirs.confirmed : mine.confirmed;
  const [withMine, withTheirs] = [0, 1].map((side) => {
    const faces = outcomes.map((outcome) => outcome[side]).filter(Boolean);
    return { faces, confirmed: confirmed && !faces.length };
  });
  return { withMine, withTheirs, conflicts: outcomes.filter(([a, b]) => a !== b).length };
}

// [base, mine, theirs] for every face; undefined where a side lacks it.
function versions(base, mine, theirs) {
  const inMine = counterparts(base, mine);
  const inTheirs = counterparts(base, theirs);
  const unpaired = (faces, pairs) => {
    const paired = new Set(pairs.values());
    return faces.filter((face) => !paired.has(face));
  };
  const myNew = unpaired(mine, inMine);
  const theirNew = unpaired(theirs, inTheirs);
  const addedByBoth = counterparts(theirNew, myNew);
  return [
    ...base.map((face) => [face, inMine.get(face), inTheirs.get(face)]),
    ...theirNew.map((face) => [undefined, addedByBoth.get(face), face]),
    ...unpaired(myNew, addedByBoth).map((face) => [undefined, face, undefined]),
  ];
}

// The face to keep if my changes go first, and the one if theirs do.
function choose([base, mine, theirs]) {
  const isMereProposal = (face) => face && !hasHandWork(face);
  if (same(theirs, base) || same(theirs, mine)) return [mine, mine];
  if (same(mine, base) || isMereProposal(mine)) return [theirs, theirs];
  return isMereProposal(theirs) ? [mine, mine] : [mine, theirs];
}

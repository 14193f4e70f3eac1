// Drawing the picture with its masks.

import * as boxes from "./shared/boxes.js";

const SEE_THROUGH = 0.5;
const SMALLEST_WITH_TAG = 36; // screen pixels

const style = getComputedStyle(document.documentElement);
const [MASKED, CLEAR, SELECTED, DOUBTFUL] = ["proposed", "confirmed", "selected", "doubtful"].map(
  (name) => style.getPropertyValue(`--${name}`),
);
const layer = document.createElement("canvas");

export function paint(view, editor, dragged, doubt, isOpaque) {
  const { frame, file } = editor.player;
  view.drawPhoto(frame?.image, frame?.size);
  if (!frame) return;
  fillMasks(view, frame, file.shape, isOpaque ? 1 : SEE_THROUGH);
  if (!isOpaque) {
    for (const { box } of frame.weak) view.drawBox(box, DOUBTFUL, { dashed: true });
    for (const { box } of frame.masks) view.drawBox(box, MASKED);
  }
  for (const box of (!frame.searched && frame.likely) || []) {
    view.drawBox(box, MASKED, { dashed: true });
  }
  for (const { box } of frame.clear) drawTagged(view, box, CLEAR, "clear");
  if (editor.mask) view.drawBox(editor.mask.box, SELECTED, { handles: !editor.isClear });
  if (doubt?.box) drawRing(view, doubt.box);
  if (dragged) view.drawBox(dragged, SELECTED, { dashed: true });
}

// As the result will be covered: round kept faces, except where another face overlaps them.
function fillMasks(view, frame, shape, opacity) {
  const context = layer.getContext("2d");
  [layer.width, layer.height] = [view.canvas.width, view.canvas.height];
  context.scale(devicePixelRatio, devicePixelRatio);
  const onScreen = (box) => [...view.toScreen(box), ...boxes.sides(box).map((s) => s * view.scale)];
  const clipTo = (areas) => {
    context.beginPath();
    for (const box of areas) context.rect(...onScreen(boxes.grown(box, 0.5)));
    context.clip();
  };
  const masks = new Path2D();
  for (const { box } of frame.masks) {
    const [x, y, width, height] = onScreen(boxes.grown(box, 0.5));
    if (shape === "ellipse") {
      const radii = [width, height].map((side) => side / Math.SQRT2);
      masks.moveTo(x + width / 2 + radii[0], y + height / 2);
      masks.ellipse(x + width / 2, y + height / 2, ...radii, 0, 0, 2 * Math.PI);
    } else masks.rect(x, y, width, height);
  }
  clipTo([[0, 0, ...frame.size.map((side) => side - 1)]]);
  context.fill(masks);
  for (const box of frame.keptFaces) context.clearRect(...onScreen(boxes.grown(box, 0.5)));
  clipTo(frame.otherFaces);
  context.fill(masks);
  view.context.globalAlpha = opacity;
  if (layer.width && layer.height) view.context.drawImage(layer, 0, 0, ...view.size);
  view.context.globalAlpha = 1;
}

function drawTagged(view, box, colour, text) {
  view.drawBox(box, colour);
  const [left, top] = view.toScreen(box);
  if (boxes.sides(box)[0] * view.scale > SMALLEST_WITH_TAG) {
    view.drawTag(text, [left - 1, top - 19], colour);
  }
}

// Large enough to be found at once, however small the face.
function drawRing(view, box) {
  const radius = (Math.hypot(...boxes.sides(box)) / 2) * view.scale;
  view.drawDot(view.toScreen(boxes.centre(box)), Math.max(radius + 4, 26), DOUBTFUL, false);
}

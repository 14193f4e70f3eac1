// A bar for the whole video, and below it the tracks of the part round the frame that is shown.

import { call } from "./shared/api.js";
import { $, counted, element } from "./shared/dom.js";
import { Thumbnails } from "./thumbnails.js";

const USUAL_SECONDS = 30;
const FEWEST_FRAMES = 20;
const LANE_HEIGHT = 34; // screen pixels
const LEAST_WIDTH = 33;

export const trackName = (track) => (typeof track === "number" ? `Track ${track}` : track);

export class Timeline {
  searched = 0; // frames
  #first = 0;
  #length = 1;
  #rows = [];
  #drawn = null; // what the lanes were last made from
  #asked = null;

  constructor(editor, commands) {
    const { player } = editor;
    Object.assign(this, { editor, player, commands, thumbnails: new Thumbnails(player) });
    player.addEventListener("open", () => this.#start());
    player.addEventListener("change", () => this.#follow());
    editor.addEventListener("change", () => this.#markSelected());
    new ResizeObserver(() => player.file && this.#drawLanes()).observe($("lanes"));
    this.#seekOnDrag($("overview"), () => [0, player.file.frames]);
    this.#seekOnDrag($("lanes"), () => [this.#first, this.#length]);
  }

  zoom(factor) {
    const length = Math.max(FEWEST_FRAMES, Math.round(this.#length * factor));
    this.#length = Math.min(this.player.file.frames, length);
    return this.#moveTo(this.player.wanted - Math.floor(this.#length / 2));
  }

  async refresh() {
    const { file } = this.player;
    const asked = (this.#asked = Symbol());
    const path = `files/${file.key}/timeline/${this.#first}/${this.#first + this.#length - 1}`;
    const answer = file.error ? { ...file, tracks: [], searched: 0 } : await call("GET", path);
    if (asked !== this.#asked) return;
    [this.#rows, this.searched, file.frames] = [answer.tracks, answer.searched, answer.frames];
    const advice = file.moves ? ": zoom in to see them" : "";
    const textContent = `${counted(answer.omitted ?? 0, "fainter track")} not listed${advice}`;
    Object.assign($("omitted"), { textContent, hidden: !answer.omitted });
    place($("searched"), 0, this.searched / file.frames);
    place($("window"), this.#first / file.frames, this.#length / file.frames);
    this.#drawLanes();
  }

  showDoubts(doubts) {
    const { key, frames } = this.player.file;
    const own = doubts.filter((doubt) => doubt.file === key);
    $("marks").replaceChildren(...own.map(({ frame }) => place(element("i"), frame / frames)));
  }

  #start() {
    const { frames, rate, moves } = this.player.file;
    const usual = Math.ceil(USUAL_SECONDS * rate);
    this.#length = !moves ? 1 : frames < 2 * usual ? frames : usual;
    this.#rows = [];
    this.#drawLanes();
    this.#moveTo(0);
  }

  #follow() {
    const { wanted, file } = this.player;
    if (wanted < this.#first || wanted >= this.#first + this.#length) {
      this.#moveTo(wanted - Math.floor(this.#length / 4));
    }
    place($("overview-head"), (wanted + 0.5) / file.frames);
    place($("head"), (wanted + 0.5 - this.#first) / this.#length);
  }

  #moveTo(first) {
    this.#first = Math.max(0, Math.min(this.player.file.frames - this.#length, first));
    place($("head"), (this.player.wanted + 0.5 - this.#first) / this.#length);
    return this.refresh().catch(() => {}); // the next refresh tries again
  }

  #drawLanes() {
    const width = $("lanes").clientWidth;
    const state = JSON.stringify([
      this.player.file.key,
      this.#rows,
      this.#first,
      this.#length,
      width,
    ]);
    if (state === this.#drawn) return;
    this.#drawn = state;
    const canvases = this.thumbnails.forRows(this.#rows);
    const buttons = this.#rows.map((row, i) => this.#button(row, canvases[i]));
    const laneCount = this.player.file.moves ? this.#pack(buttons, width) : 0;
    $("lanes").style.minHeight = `${laneCount * LANE_HEIGHT + 2}px`;
    $("lanes").replaceChildren(...buttons);
    this.#markSelected();
  }

  #button(row, canvas) {
    const [first, last] = this.#visible(row);
    const button = element("button", { title: trackName(row.track), track: row.track });
    const share = (frames) => frames / (last + 1 - first);
    for (const span of row.spans) {
      const bar = element("i", { className: span.state });
      button.append(place(bar, share(span.first - first), share(span.last + 1 - span.first)));
    }
    const states = row.spans.map((span) => span.state);
    button.dataset.state = ["clear", "masked", "deleted"].find((state) => states.includes(state));
    button.append(canvas);
    button.onclick = (event) => this.commands.run(() => this.#choose(row, event));
    return button;
  }

  // The thumbnail leads to the frame that it shows, and the bar to the one under the pointer.
  async #choose({ track, thumbnail, spans }, event) {
    const isOnBar = event.detail > 0 && event.target.tagName !== "CANVAS";
    const pointed = frameAt(event, $("lanes"), this.#first, this.#length);
    const within = Math.max(spans[0].first, Math.min(spans.at(-1).last, pointed));
    await this.player.open(this.player.file.key, isOnBar ? within : thumbnail.frame);
    await this.editor.select(track);
  }

  // Each track goes into the first lane that has room for it, the likeliest faces first.
  // Returns the number of lanes.
  #pack(buttons, width) {
    const lanes = [];
    const weight = (i) => this.#rows[i].score ?? 1;
    for (const i of [...buttons.keys()].sort((a, b) => weight(b) - weight(a))) {
      const [first, last] = this.#visible(this.#rows[i]);
      const length = Math.max(LEAST_WIDTH, ((last + 1 - first) / this.#length) * width);
      const left = Math.min(((first - this.#first) / this.#length) * width, width - length);
      const hasRoom = (lane) => lane.every(([a, b]) => left >= b - 1 || left + length <= a + 1);
      if (!lanes.some(hasRoom)) lanes.push([]);
      const lane = lanes.findIndex(hasRoom);
      lanes[lane].push([left, left + length]);
      place(buttons[i], left / width, (length - 1) / width).style.top =
        `${3 + lane * LANE_HEIGHT}px`;
    }
    return lanes.length;
  }

  #visible({ spans }) {
    const last = Math.min(spans.at(-1).last, this.#first + this.#length - 1);
    return [Math.max(spans[0].first, this.#first), last];
  }

  #markSelected() {
    const { track } = this.editor;
    for (const button of $("lanes").children) {
      button.ariaPressed = button.track === track;
      if (button.track === track && track !== this.revealed) {
        button.scrollIntoView({ block: "nearest", inline: "nearest" });
      }
    }
    this.revealed = track;
  }

  #seekOnDrag(strip, range) {
    const seek = (event) => {
      this.player.pause();
      this.player.seek(frameAt(event, strip, ...range()));
    };
    strip.addEventListener("pointerdown", (event) => {
      if (event.target.closest("button") || this.commands.working || !this.player.file.moves)
        return;
      strip.setPointerCapture(event.pointerId);
      seek(event);
    });
    strip.addEventListener("pointermove", (e) => strip.hasPointerCapture(e.pointerId) && seek(e));
  }
}

function frameAt({ clientX }, strip, first, length) {
  const { left, width } = strip.getBoundingClientRect();
  return first + Math.max(0, Math.min(length - 1, Math.floor(((clientX - left) / width) * length)));
}

// In shares of its parent's width.
function place(item, left, width) {
  item.style.left = `${100 * left}%`;
  if (width !== undefined) item.style.width = `${100 * width}%`;
  return item;
}

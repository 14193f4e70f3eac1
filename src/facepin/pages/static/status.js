// Messages, in the page's elements #problem and #notice.

import { $ } from "./dom.js";

const NOTICE_MS = 7000;

// Each lasts until its own cause has passed. The first one here is shown.
const problems = { save: "", connection: "", action: "" };
let noticeTimer = null;

export function setProblem(cause, text) {
  problems[cause] = text;
  show($("problem"), Object.values(problems).find(Boolean) ?? "");
}

export function notify(text) {
  show($("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => show($("notice"), ""), NOTICE_MS);
}

function show(box, text) {
  if (box.textContent !== text) Object.assign(box, { textContent: text, hidden: !text });
}

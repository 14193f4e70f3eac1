// Talking to the server.

import { setProblem } from "./status.js";

const PATIENCE_MS = 30_000;

export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status; // 0 if it did not answer
  }
}

export async function call(method, path, body) {
  const options = body && {
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
  };
  return (await request(path, { method, ...options })).json();
}

export async function fetchImage(path) {
  return createImageBitmap(await (await request(path)).blob());
}

async function request(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  } catch {
    setProblem("connection", "facepin is not running: start it again with the same command.");
    throw new ServerError("facepin is not running", 0);
  }
  setProblem("connection", "");
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ServerError(error ?? response.statusText, response.status);
}

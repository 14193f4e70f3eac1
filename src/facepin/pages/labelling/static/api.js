// Talking to the server.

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
  let response;
  try {
    response = await fetch(`api/${path}`, { method, ...options });
  } catch {
    throw new ServerError("facepin label is not running: start it again", 0);
  }
  const data = await response.json().catch(() => ({}));
  if (!response.ok) throw new ServerError(data.error ?? response.statusText, response.status);
  return data;
}

export async function fetchImage(id) {
  const response = await fetch(`api/photos/${id}/image`);
  if (!response.ok) throw new Error((await response.json()).error);
  return createImageBitmap(await response.blob());
}

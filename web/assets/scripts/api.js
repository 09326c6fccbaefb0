// Requests to the server. Paths are relative, so that the page works under any prefix.

import { warn } from "./notices.js";
import { askForSecret } from "./secret-dialog.js";
import { changeSettings, settings } from "./settings.js";
import { sentence } from "./words.js";

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no reply
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @type {Promise<boolean> | undefined} */
let keyQuestion;

async function askForKey() {
  const key = await askForSecret({
    title: "This server needs a key",
    reason: settings.apiKey ? "The server refused that key." : "The key is kept in this browser.",
    label: "API key",
    pattern: "[ -~]*", // what a header can carry
  });
  keyQuestion = undefined;
  if (key !== undefined) changeSettings({ apiKey: key.trim() });
  return key !== undefined;
}

/**
 * Asks for a key, once for all the requests that lack it, and then tries again.
 * @param {string} path
 * @param {object} [body] makes it a POST
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
async function send(path, body, signal) {
  const key = settings.apiKey;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    // Authorization stays free for a proxy's own login.
    headers: { ...(body && { "Content-Type": "application/json" }), ...(key && { "X-Api-Key": key }) },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError("the server cannot be reached", 0);
  });
  for (const notice of response.headers.get("Fovea-Notice")?.split(" | ") ?? []) warn(sentence(notice));
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === settings.apiKey) keyQuestion = keyQuestion ?? askForKey();
    if (key !== settings.apiKey || await keyQuestion) return send(path, body, signal);
  }
  const error = (await response.json().catch(() => undefined))?.error;
  throw new ApiError(error?.message ?? `the server answered with status ${response.status}`, response.status);
}

/**
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 */
export async function requestJson(path, body, signal) {
  return (await send(path, body, signal)).json();
}

/**
 * Ends early if the connection breaks.
 * @param {ReadableStream<Uint8Array>} stream
 */
async function* linesOf(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const text = (await reader.read().catch(() => undefined))?.value;
    if (text === undefined) return;
    // Only the new text is searched, since one line may be a whole document.
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

/**
 * The events of a streamed reply. Throws unless it reaches its end.
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<any>}
 */
export async function* requestEvents(path, body, signal) {
  const response = await send(path, { ...body, stream: true }, signal);
  for await (const line of response.body ? linesOf(response.body) : []) {
    if (signal.aborted) break;
    if (!line.startsWith("data:")) continue;
    const data = line.slice("data:".length).trim();
    if (data === "[DONE]") return;
    const event = JSON.parse(data);
    if (event.error) throw new ApiError(event.error.message, event.error.code);
    yield event;
  }
  throw new ApiError("the connection to the server was lost", 0);
}

// Keeps the last OCR result across a reload. It is in sessionStorage, and so ends with the tab.

/** @typedef {import("./ocr.js").OcrEvent} OcrEvent */

const KEY = "fovea-reading";

/** @type {{name: string, events: OcrEvent[]} | undefined} */
let last;

/**
 * Passes the events on, and remembers those that hold results.
 * @param {string} name of the document
 * @param {AsyncIterable<OcrEvent> | OcrEvent[]} source
 */
export async function* remembered(name, source) {
  /** @type {OcrEvent[]} */
  const events = [];
  last = { name, events };
  for await (const event of source) {
    if (event.type !== "preview" && event.type !== "progress") events.push(event);
    yield event;
  }
  if (events[events.length - 1]?.type !== "done") throw new Error("the reading has no end");
}

/** @returns {typeof last} */
export function savedReading() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? "null") ?? undefined;
  } catch {
    return undefined; // the browser allows no storage
  }
}

addEventListener("beforeunload", (leaving) => {
  if (!last) return;
  try {
    sessionStorage.removeItem(KEY);
    if (last.events.length > 0) sessionStorage.setItem(KEY, JSON.stringify(last));
  } catch {
    leaving.preventDefault(); // it does not fit, so the browser asks first
  }
});

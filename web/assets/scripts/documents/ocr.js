// Has the server read a file, and asks for its password if it is locked.

import { ApiError, requestEvents } from "../api.js";
import { readAsDataUrl } from "../files.js";
import { askForSecret } from "../secret-dialog.js";
import { numberSetting } from "../settings.js";

/**
 * @typedef {{type: "preview", number: number, image: string}} PreviewEvent
 * @typedef {{type: "progress", number: number, stage: string, done: number, total?: number}} StageEvent
 * @typedef {[number, number, number, number]} Box
 * @typedef {{kind: string, source: string, box?: Box, more_boxes?: Box[], corners?: number[][]}} Block
 * @typedef {{message: string, box?: Box}} Concern
 * @typedef {{turn: number, blank: boolean, blocks: Block[], concerns: Concern[]}} Page
 * @typedef {{type: "page", number: number, page: Page, markdown: string}} PageEvent
 * @typedef {{type: "page_error", number: number, message: string}} PageErrorEvent
 * @typedef {{type: "start", pages: number[]}} StartEvent
 * @typedef {{type: "done", outputs: Record<string, string>}} DoneEvent
 * @typedef {PageEvent | PageErrorEvent} ResultEvent
 * @typedef {StartEvent | PreviewEvent | StageEvent | ResultEvent | DoneEvent} OcrEvent
 * @typedef {{model?: string, pages?: string, prompt?: string, languages?: string, text_layer?: string,
 *   turn?: number, known_pages?: string[], formats?: string[]}} Options
 */

/** @type {Record<string, string>} */
export const FORMATS = { md: "Markdown", txt: "Text", html: "HTML", json: "JSON", pdf: "PDF" };

/** @param {Page} page */
export function isToCheck(page) {
  return page.blank || page.concerns.length > 0;
}

const LOCKED = /PDF is locked.* (?:needs a password|password is wrong)/;

/** @type {WeakMap<File, string>} */
const passwords = new WeakMap();

/**
 * @param {File} file
 * @returns {Promise<boolean>} whether one was given
 */
async function askForPassword(file) {
  const password = await askForSecret({
    title: "This file is locked",
    reason: passwords.has(file) ? "That password does not open it." : `${file.name} needs a password.`,
    label: "Password",
  });
  if (password !== undefined) passwords.set(file, password);
  return password !== undefined;
}

/**
 * @param {File} file
 * @param {Options} options
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<OcrEvent>}
 */
export async function* readDocument(file, options, signal) {
  const body = {
    // A PDF is as large as the file, so it is made only when it is asked for.
    formats: Object.keys(FORMATS).filter((format) => format !== "pdf"),
    ...options,
    file: { filename: file.name, file_data: await readAsDataUrl(file) },
    previews: true,
    image_max_tokens: numberSetting("imageBudget"),
  };
  for (;;) {
    try {
      return yield* requestEvents("v1/ocr", { ...body, password: passwords.get(file) }, signal);
    } catch (error) {
      const isLocked = error instanceof ApiError && LOCKED.test(error.message);
      if (!isLocked || !await askForPassword(file)) throw error;
    }
  }
}

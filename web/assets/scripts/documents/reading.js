// One OCR run on one file, shown as its events arrive.

import { causeOf, counted } from "../words.js";
import { endPages, expectPages, pageNumbered } from "./page-list.js";
import { remembered } from "./saved.js";
import { offerDownloads, pointToPages, showEnd, showFailure, showProgress, showStart } from "./summary.js";

/**
 * Never throws.
 * @param {string} name of the document
 * @param {Parameters<typeof remembered>[1]} events
 * @param {AbortSignal} signal
 */
export async function showReading(name, events, signal) {
  /** @type {string[]} */
  const texts = [];
  let total = 0;
  let finished = 0;
  const tally = () => `${finished} of ${counted(total, "page")}`;

  /** @param {import("./ocr.js").OcrEvent} event */
  function show(event) {
    switch (event.type) {
    case "start":
      total = event.pages.length;
      expectPages(event.pages);
      break;
    case "preview":
      pageNumbered(event.number).showPreview(event);
      return;
    case "progress":
      pageNumbered(event.number).showProgress(event);
      return;
    case "page":
      pageNumbered(event.number).showText(event);
      texts.push(event.markdown.trim());
      finished += 1;
      break;
    case "page_error":
      pageNumbered(event.number).showError(event);
      finished += 1;
      break;
    case "done":
      offerDownloads(name, event.outputs);
      pointToPages("error", "Pages that could not be read:", event.failed);
      pointToPages("warning", "Pages to check:", event.check);
      return;
    }
    showProgress(`${tally()} read`, finished / total);
  }

  expectPages([]);
  showStart(name);
  try {
    for await (const event of remembered(name, events)) show(event);
    showEnd(`Read ${counted(texts.length, "page")}`);
  } catch (error) {
    // The server sends whole files only at the end, so only Markdown can be put together here.
    if (texts.length > 0) offerDownloads(name, { md: `${texts.filter(Boolean).join("\n\n")}\n` });
    if (!signal.aborted) showFailure(causeOf(error));
    showEnd((signal.aborted ? "Stopped" : "Failed") + (total > 0 ? ` after ${tally()}` : ""));
  }
  endPages();
}

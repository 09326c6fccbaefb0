// The summary above the pages: the file's name, the progress, the downloads and the problems.

import { byId, callout, element, icon } from "../dom.js";
import { download } from "../files.js";
import { announce } from "../notices.js";
import { FORMATS } from "./ocr.js";
import { pageNumbered } from "./page-list.js";

const bar = byId("reading-progress", HTMLProgressElement);
const stopButton = byId("stop-reading", HTMLElement);
const downloads = byId("downloads", HTMLElement);
const problems = byId("reading-problems", HTMLElement);

/** @param {string} text */
function showStatus(text) {
  byId("reading-status", HTMLElement).textContent = text;
  announce(text);
}

/** @param {string} name */
export function showStart(name) {
  byId("reading", HTMLElement).hidden = false;
  byId("document-name", HTMLElement).textContent = name;
  showStatus("Opening the file");
  bar.removeAttribute("value");
  bar.hidden = stopButton.hidden = false;
  downloads.replaceChildren();
  problems.replaceChildren();
  stopButton.focus();
}

/**
 * @param {string} status
 * @param {number} fraction
 */
export function showProgress(status, fraction) {
  showStatus(status);
  bar.value = fraction;
}

/** @param {string} status */
export function showEnd(status) {
  showStatus(status);
  if (document.activeElement === stopButton) {
    (downloads.querySelector("button") ?? byId("choose-another", HTMLElement)).focus();
  }
  bar.hidden = stopButton.hidden = true;
}

/** @param {string} cause */
export function showFailure(cause) {
  const failure = callout("error", cause);
  failure.setAttribute("role", "alert");
  problems.append(failure);
}

/**
 * @param {"warning" | "error"} kind
 * @param {string} label
 * @param {number[]} numbers
 */
export function pointToPages(kind, label, numbers) {
  if (numbers.length === 0) return;
  problems.append(callout(kind, label, ...numbers.map((number) => {
    const attributes = { class: "page-link", "aria-label": `Go to page ${number}` };
    const button = element("button", attributes, String(number));
    button.addEventListener("click", () => {
      const { root } = pageNumbered(number);
      root.focus({ preventScroll: true });
      root.scrollIntoView();
    });
    return button;
  })));
}

/**
 * @param {string} name of the document
 * @param {Record<string, string>} outputs by format
 */
export function offerDownloads(name, outputs) {
  const stem = name.replace(/(?!^)\.[^.]*$/, "");
  const offered = Object.entries(FORMATS).filter(([format]) => format in outputs);
  downloads.replaceChildren(icon("download"), ...offered.map(([format, label]) => {
    // With this type, no browser opens the file as a page of this origin.
    const content = new Blob([outputs[format]], { type: "application/octet-stream" });
    const button = element("button", { class: "quiet", "aria-label": `Download ${label}` }, label);
    button.addEventListener("click", () => download(`${stem}.${format}`, content));
    return button;
  }));
}

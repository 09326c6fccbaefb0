// The summary above the pages: the chosen file's name, its progress, its downloads and its problems.

import { byId, callout, element, foldedCallout, icon } from "../dom.js";
import { download } from "../files.js";
import { announce } from "../notices.js";
import { counted } from "../words.js";
import { FORMATS, isToCheck } from "./ocr.js";

/** @typedef {import("./reading.js").Reading} Reading */

const MOST_UNFOLDED_PAGES = 8;

const bar = byId("reading-progress", HTMLProgressElement);
const status = byId("reading-status", HTMLElement);
const stopButton = byId("stop-reading", HTMLElement);
const downloads = byId("downloads", HTMLElement);
const problems = byId("reading-problems", HTMLElement);

/** @type {Reading | undefined} */
let shown;
let shownProblems = "";

stopButton.addEventListener("click", () => shown?.stop());

const downloadButtons = Object.entries(FORMATS).map(([format, label]) => {
  const button = element("button", { class: "quiet", "aria-label": `Download ${label}` }, label);
  button.addEventListener("click", async () => {
    const reading = shown;
    const content = await reading?.output(format);
    // The PDF must not take the name of the file that it was made from.
    const ending = format === "pdf" ? "searchable.pdf" : format;
    if (reading && content) download(`${reading.name.replace(/(?!^)\.[^.]*$/, "")}.${ending}`, content);
  });
  return { format, button };
});
downloads.append(icon("download"), ...downloadButtons.map(({ button }) => button));

/**
 * @param {Reading} reading
 * @param {"warning" | "error"} kind
 * @param {string} what is the matter with them
 * @param {number[]} numbers
 */
function pageLinks(reading, kind, what, numbers) {
  const links = numbers.map((number) => {
    const attributes = { class: "page-link", "aria-label": `Go to page ${number}` };
    const button = element("button", attributes, String(number));
    button.addEventListener("click", () => {
      const { root } = reading.viewOf(number);
      root.focus({ preventScroll: true });
      root.scrollIntoView();
    });
    return button;
  });
  if (links.length === 0) return [];
  if (links.length <= MOST_UNFOLDED_PAGES) return [callout(kind, `Pages ${what}:`, ...links)];
  return [foldedCallout(kind, `${counted(links.length, "page")} ${what}`, element("p", {}, ...links))];
}

/**
 * They wait for the whole file, since the pages below would move with each.
 * @param {Reading} reading
 */
function showProblems(reading) {
  const isListed = reading.order.length > 1 && !reading.requests.has("all");
  const results = isListed ? [...reading.results.values()] : [];
  /** @param {(event: import("./ocr.js").ResultEvent) => boolean} test */
  const numbers = (test) => results.filter(test).map(({ number }) => number).sort((a, b) => a - b);
  const failed = numbers(({ type }) => type === "page_error");
  const doubtful = numbers((event) => event.type === "page" && isToCheck(event.page));
  const all = JSON.stringify([reading.failure, failed, doubtful]);
  if (reading === shown && all === shownProblems) return;
  shownProblems = all;
  problems.replaceChildren(
    ...pageLinks(reading, "error", "that could not be read", failed),
    ...pageLinks(reading, "warning", "to check", doubtful));
  if (!reading.failure) return;
  const failure = callout("error", reading.failure);
  failure.setAttribute("role", "alert");
  problems.prepend(failure);
}

/** @param {Reading} reading */
export function showSummary(reading) {
  showProblems(reading);
  shown = reading;
  byId("reading", HTMLElement).hidden = false;
  byId("document-name", HTMLElement).textContent = reading.name;
  if (status.textContent !== reading.status) announce(reading.status);
  status.textContent = reading.status;
  if (reading.fraction === undefined) bar.removeAttribute("value");
  else bar.value = reading.fraction;

  for (const { format, button } of downloadButtons) button.hidden = !reading.offers(format);
  downloads.hidden = !reading.offers("md");
  if (!reading.isBusy && document.activeElement === stopButton) {
    (downloads.hidden ? byId("choose-another", HTMLElement) : downloadButtons[0].button).focus();
  }
  bar.hidden = stopButton.hidden = !reading.isBusy;
}

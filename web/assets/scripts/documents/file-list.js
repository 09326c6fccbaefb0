// The row of open files, which is there while there are several.

import { byId, element, icon, iconButton } from "../dom.js";
import { isToCheck } from "./ocr.js";

/** @typedef {import("./reading.js").Reading} Reading */

const row = byId("document-files", HTMLElement);

/** @type {Map<Reading, {item: HTMLElement, button: HTMLElement}>} */
const entries = new Map();

/** @param {Reading} reading */
function stateOf({ isBusy, failure, order, pages }) {
  if (isBusy) return "wait";
  if (failure || pages.length < Math.max(order.length, 1)) return "warning";
  return pages.some(({ page }) => isToCheck(page)) ? "warning" : "done";
}

/** @param {Reading} reading */
export function showFileState(reading) {
  const button = entries.get(reading)?.button;
  button?.firstChild?.replaceWith(icon(stateOf(reading)));
  button?.setAttribute("title", `${reading.name}: ${reading.status}`);
}

/**
 * @param {Reading} reading
 * @param {{onChoose: () => void, onClose: () => void}} actions
 */
export function addFile(reading, { onChoose, onClose }) {
  const name = element("span", {}, reading.name);
  const button = element("button", { type: "button", class: "quiet" }, icon("wait"), name);
  button.addEventListener("click", onChoose);
  const item = element("li", {}, button, iconButton("close", `Close ${reading.name}`, onClose));
  entries.set(reading, { item, button });
  row.append(item);
  row.hidden = entries.size < 2;
  showFileState(reading);
}

/**
 * @param {Reading} reading
 * @param {Reading} next whose button gets the focus
 */
export function removeFile(reading, next) {
  entries.get(reading)?.item.remove();
  entries.delete(reading);
  row.hidden = entries.size < 2;
  (row.hidden ? byId("choose-another", HTMLElement) : entries.get(next)?.button)?.focus();
}

/** @param {Reading} chosen */
export function markFile(chosen) {
  for (const [reading, { button }] of entries) button.setAttribute("aria-current", `${reading === chosen}`);
  entries.get(chosen)?.item.scrollIntoView({ block: "nearest", inline: "nearest" });
}

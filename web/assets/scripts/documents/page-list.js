// The pages of the document, each added when its first event arrives.

import { byId } from "../dom.js";
import { pageView } from "./page-view.js";

const list = byId("pages", HTMLElement);

/** @type {Map<number, ReturnType<typeof pageView>>} */
const views = new Map();
/** @type {number[]} */
let order = [];

/** @param {number[]} numbers of the pages to come, in their order */
export function expectPages(numbers) {
  for (const view of views.values()) view.release();
  views.clear();
  list.replaceChildren();
  order = numbers;
}

/**
 * Adds the pages before it too, since several are read at once and any of them may report first.
 * @param {number} number
 */
export function pageNumbered(number) {
  while (!views.has(number) && views.size < order.length) {
    const view = pageView(order[views.size]);
    views.set(order[views.size], view);
    list.append(view.root);
  }
  const found = views.get(number);
  if (!found) throw new Error(`the server sent page ${number}, which was not asked for`);
  return found;
}

export function endPages() {
  for (const view of views.values()) view.showEnded();
}

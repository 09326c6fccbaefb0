// Notices that belong to no particular answer or document page.

import { byId, callout, iconButton } from "./dom.js";

const notices = byId("notices", HTMLElement);
const announcer = byId("announcer", HTMLElement);

/**
 * Stays until it is dismissed.
 * @param {string} text
 */
export function warn(text) {
  if ([...notices.children].some((shown) => shown.textContent === text)) return;
  const notice = callout("warning", text);
  notice.append(iconButton("close", "Dismiss", () => notice.remove()));
  notices.append(notice);
}

/**
 * For screen readers only.
 * @param {string} text
 */
export function announce(text) {
  announcer.textContent = text;
}

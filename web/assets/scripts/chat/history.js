// The list of saved chats, which on a phone takes the conversation's place when it is opened.

import { byId, element, iconButton } from "../dom.js";
import { warn } from "../notices.js";
import { causeOf } from "../words.js";
import { listConversations } from "./store.js";

const toggle = byId("toggle-history", HTMLElement);
const list = byId("chat-list", HTMLElement);

/** @param {boolean} isOpen */
export function expandHistory(isOpen) {
  toggle.setAttribute("aria-expanded", String(isOpen));
  byId("chat", HTMLElement).classList.toggle("shows-history", isOpen);
}

export function startHistory() {
  toggle.addEventListener("click", () => expandHistory(toggle.getAttribute("aria-expanded") !== "true"));
}

/** @param {unknown} error */
export function warnOfStore(error) {
  warn(`This browser cannot keep the chat, so it lasts only while it is open. ${causeOf(error)}`);
}

/**
 * @param {string} currentId
 * @param {(id: string) => void} onDelete
 */
export async function showHistory(currentId, onDelete) {
  const chats = await listConversations().catch(warnOfStore) ?? [];
  list.replaceChildren(...chats.map(({ id, title }) => {
    const link = element("a", { href: `#chat/${id}`, "aria-current": String(id === currentId) }, title);
    link.addEventListener("click", () => expandHistory(false));
    return element("li", {}, link, iconButton("delete", `Delete ${title}`, () => {
      if (confirm(`Delete “${title}”?`)) onDelete(id);
    }));
  }));
}

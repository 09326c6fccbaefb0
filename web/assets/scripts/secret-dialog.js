// Asks for an API key or a file's password.

import { byId } from "./dom.js";

const dialog = byId("secret", HTMLDialogElement);
const form = byId("secret-form", HTMLFormElement);
const input = byId("secret-input", HTMLInputElement);

byId("cancel-secret", HTMLElement).addEventListener("click", () => dialog.close());

/**
 * @param {{title: string, reason: string, label: string, pattern?: string}} question
 * @returns {Promise<string | undefined>} nothing if the user declines
 */
export function askForSecret({ title, reason, label, pattern = ".*" }) {
  byId("secret-title", HTMLElement).textContent = title;
  byId("secret-reason", HTMLElement).textContent = reason;
  byId("secret-label", HTMLElement).textContent = label;
  input.pattern = pattern;
  dialog.showModal();
  return new Promise((resolve) => {
    /** @type {string | undefined} */
    let secret;
    form.onsubmit = () => {
      secret = input.value;
    };
    dialog.onclose = () => {
      form.reset();
      resolve(secret);
    };
  });
}

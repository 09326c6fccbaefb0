// The user's settings, kept in localStorage. An empty one leaves the choice to the server.

import { warn } from "./notices.js";
import { causeOf } from "./words.js";

const STORAGE_KEY = "fovea.settings";

const IN_DIALOG = { systemPrompt: "", temperature: "", imageBudget: "", apiKey: "" };

export const settings = { ...IN_DIALOG, chatModel: "", documentsModel: "" };
export const DIALOG_SETTINGS = /** @type {(keyof typeof IN_DIALOG)[]} */ (Object.keys(IN_DIALOG));
const SETTING_NAMES = /** @type {(keyof typeof settings)[]} */ (Object.keys(settings));

try {
  const saved = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");
  for (const name of SETTING_NAMES) if (typeof saved[name] === "string") settings[name] = saved[name];
} catch {
  // Use the defaults. If storage is denied, the user is told on saving.
}

/** @param {Partial<typeof settings>} changes */
export function changeSettings(changes) {
  Object.assign(settings, changes);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(settings));
  } catch (error) {
    warn(`This browser cannot keep the settings, so they last until the page closes. ${causeOf(error)}`);
  }
}

/** @param {"temperature" | "imageBudget"} name */
export function numberSetting(name) {
  return settings[name] === "" ? undefined : Number(settings[name]);
}

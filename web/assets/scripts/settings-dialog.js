import { byId } from "./dom.js";
import { changeSettings, DIALOG_SETTINGS, settings } from "./settings.js";

const dialog = byId("settings", HTMLDialogElement);

/** @param {string} name */
function field(name) {
  return /** @type {HTMLInputElement | HTMLTextAreaElement} */ (byId(`setting-${name}`, HTMLElement));
}

/** @param {() => void} onSave */
export function startSettingsDialog(onSave) {
  byId("open-settings", HTMLElement).addEventListener("click", () => {
    for (const name of DIALOG_SETTINGS) field(name).value = settings[name];
    dialog.showModal();
  });
  byId("cancel-settings", HTMLElement).addEventListener("click", () => dialog.close());
  byId("settings-form", HTMLElement).addEventListener("submit", () => {
    changeSettings(Object.fromEntries(DIALOG_SETTINGS.map((name) => [name, field(name).value.trim()])));
    onSave();
  });
}

/** @param {number} [temperature] */
export function showDefaultTemperature(temperature) {
  field("temperature").placeholder =
    temperature === undefined ? "The server’s" : `The server’s: ${Number(temperature.toFixed(2))}`;
}

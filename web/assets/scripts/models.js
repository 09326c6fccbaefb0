// Which model each view uses, and the picker that changes it.

import { byId, element } from "./dom.js";
import { changeSettings, settings } from "./settings.js";

/**
 * @typedef {import("./connect.js").Model} Model
 * @typedef {"chat" | "documents"} View
 */

const SETTING_OF = /** @type {const} */ ({ chat: "chatModel", documents: "documentsModel" });

const picker = byId("model-picker", HTMLSelectElement);

/** @type {import("./connect.js").Server} */
let server;
/** @type {Record<View, (model: Model) => void>} */
let listeners;
/** @type {View} */
let shownView = "chat";

/** @param {View} view */
function choicesFor(view) {
  const seeing = server.models.filter((model) => model.readsImages);
  return view === "documents" && seeing.length > 0 ? seeing : server.models;
}

/** @param {View} view */
export function modelOf(view) {
  const choices = choicesFor(view);
  const named = (/** @type {string | undefined} */ name) => choices.find((model) => model.name === name);
  const talkers = choices.filter((model) => !model.isDocumentModel);
  const usual = view === "documents"
    ? named(server.ocrModel)
    : talkers.find((model) => model.readsImages) ?? talkers[0];
  return named(settings[SETTING_OF[view]]) ?? usual ?? choices[0];
}

/**
 * A request's `model`. A server with only one needs none.
 * @param {View} view
 */
export function requestedModel(view) {
  return server.hasChoice ? modelOf(view).name : undefined;
}

/** @param {View} view */
export function showPicker(view) {
  shownView = view;
  picker.replaceChildren(...choicesFor(view).map(({ name }) => element("option", { value: name }, name)));
  picker.value = modelOf(view).name;
}

/**
 * Does nothing if the server has no such model.
 * @param {View} view
 * @param {string | undefined} name
 */
export function chooseModel(view, name) {
  if (name === modelOf(view).name || !choicesFor(view).some((model) => model.name === name)) return;
  changeSettings({ [SETTING_OF[view]]: name });
  picker.value = modelOf(shownView).name;
  listeners[view](modelOf(view));
}

/**
 * @param {import("./connect.js").Server} connected
 * @param {Record<View, (model: Model) => void>} onChange called now too
 */
export function startModels(connected, onChange) {
  server = connected;
  listeners = onChange;
  picker.hidden = !server.hasChoice;
  byId("model-name", HTMLElement).textContent = server.hasChoice ? "" : server.models[0].name;
  picker.addEventListener("change", () => chooseModel(shownView, picker.value));
  listeners.chat(modelOf("chat"));
  listeners.documents(modelOf("documents"));
}

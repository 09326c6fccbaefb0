// The documents view: which files are open, which is shown, and with what options they are read.

import { byId } from "../dom.js";
import { onChosenFiles } from "../files.js";
import { requestedModel } from "../models.js";
import { addFile, markFile, removeFile, showFileState } from "./file-list.js";
import { Reading } from "./reading.js";
import { saveOnLeaving, savedReadings } from "./saved.js";
import { showSummary } from "./summary.js";

const form = byId("reading-options", HTMLFormElement);
const prompt = byId("page-prompt", HTMLInputElement);
const range = byId("page-range", HTMLInputElement);
const languages = byId("page-languages", HTMLInputElement);
const ownText = byId("own-text", HTMLInputElement);
const chooser = byId("choose-document", HTMLElement);

/** @type {Reading[]} */
const readings = [];
/** @type {Reading | undefined} */
let chosen;

/** @returns {import("./ocr.js").Options} */
function typedOptions() {
  return {
    model: requestedModel("documents"),
    pages: range.value.trim() || undefined,
    prompt: prompt.disabled ? undefined : prompt.value,
    languages: languages.value.match(/[^\s,+]+/g)?.join("+"),
    text_layer: ownText.checked ? "auto" : "never",
  };
}

/** @param {Reading} reading */
function choose(reading) {
  chosen = reading;
  range.value = reading.options.pages ?? "";
  byId("drop-zone", HTMLElement).hidden = true;
  byId("read-again", HTMLElement).hidden = !reading.file;
  byId("pages", HTMLElement).replaceChildren(reading.list);
  markFile(reading);
  showSummary(reading);
}

/** @param {Reading} reading */
function close(reading) {
  const place = readings.indexOf(reading);
  readings.splice(place, 1);
  reading.close();
  const next = readings[Math.min(place, readings.length - 1)];
  removeFile(reading, next);
  if (reading === chosen) choose(next);
}

/**
 * @param {string} name
 * @param {File} [file]
 */
function add(name, file) {
  const reading = new Reading(name, file, (changed) => {
    showFileState(changed);
    if (changed === chosen) showSummary(changed);
  });
  readings.push(reading);
  addFile(reading, { onChoose: () => choose(reading), onClose: () => close(reading) });
  return reading;
}

/** @param {File[]} files */
export function openDocuments(files) {
  if (chosen?.file) range.value = ""; // it was meant for that file
  const options = form.reportValidity() ? typedOptions() : undefined;
  const added = files.map((file) => add(file.name, file));
  if (options) for (const reading of added) reading.read(options);
  choose(added[0]);
  byId("stop-reading", HTMLElement).focus();
}

/** @param {import("../connect.js").Model} model */
export function showDocumentsModel(model) {
  if (!model.readsImages) {
    byId("documents-title", HTMLElement).textContent = "This model cannot see pages";
    byId("documents-invitation", HTMLElement).textContent =
      "Start the server with one that reads images, such as ibm-granite/granite-docling-258M.";
    chooser.hidden = form.hidden = true;
  }
  byId("prompt-field", HTMLElement).hidden = prompt.disabled = model.isDocumentModel;
  // With a prompt of the user's, the model reads everything.
  byId("own-text-field", HTMLElement).hidden = byId("languages-field", HTMLElement).hidden = !prompt.disabled;
}

export function startDocuments() {
  const buttons = [chooser, byId("choose-another", HTMLElement)];
  onChosenFiles(byId("document-input", HTMLInputElement), buttons, openDocuments);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!chosen?.file) return;
    chosen.read(typedOptions());
    byId("stop-reading", HTMLElement).focus();
  });
  for (const saved of savedReadings()) {
    const reading = add(saved.name);
    reading.restore(saved);
    showFileState(reading);
  }
  if (readings.length > 0) choose(readings[0]);
  saveOnLeaving(readings);
}

// The documents view: which file is open, and with what options it is read.

import { byId } from "../dom.js";
import { onChosenFiles } from "../files.js";
import { warn } from "../notices.js";
import { readDocument } from "./ocr.js";
import { showReading } from "./reading.js";
import { savedReading } from "./saved.js";

const form = byId("reading-options", HTMLFormElement);
const prompt = byId("page-prompt", HTMLInputElement);
const range = byId("page-range", HTMLInputElement);

/** @type {File | undefined} */
let current;
let stopper = new AbortController();
let reading = Promise.resolve();

function read() {
  const file = current;
  if (!file || !form.reportValidity()) return;
  const pages = range.value.trim() || undefined;
  const options = { pages, prompt: prompt.disabled ? undefined : prompt.value };
  stopper.abort();
  stopper = new AbortController();
  const { signal } = stopper;
  reading = reading.then(() => showReading(file.name, readDocument(file, options, signal), signal));
}

function showSavedReading() {
  const saved = savedReading();
  if (!saved) return;
  byId("drop-zone", HTMLElement).hidden = true;
  stopper.abort(); // if it had not ended, the reload has stopped it
  reading = showReading(saved.name, saved.events, stopper.signal);
}

/** @param {File[]} files */
export function openDocument(files) {
  if (files.length > 1) warn(`Only ${files[0].name} is read. For many files, use the command fovea ocr.`);
  if (current) range.value = ""; // it was meant for the last file
  current = files[0];
  byId("drop-zone", HTMLElement).hidden = true;
  byId("read-again", HTMLElement).hidden = false;
  read();
}

/** @param {import("../connect.js").Model} model */
export function startDocuments(model) {
  const choose = byId("choose-document", HTMLElement);
  if (!model.readsImages) {
    byId("documents-title", HTMLElement).textContent = "This model cannot see pages";
    byId("documents-invitation", HTMLElement).textContent =
      "Start the server with one that reads images, such as ibm-granite/granite-docling-258M.";
    choose.hidden = form.hidden = true;
  }
  byId("prompt-field", HTMLElement).hidden = prompt.disabled = model.isDocumentModel;
  const buttons = [choose, byId("choose-another", HTMLElement)];
  onChosenFiles(byId("document-input", HTMLInputElement), buttons, openDocument);
  byId("stop-reading", HTMLElement).addEventListener("click", () => stopper.abort());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    read();
  });
  showSavedReading();
}

// The screen that waits until the server has a model and accepts the key.

import { ApiError, requestJson } from "./api.js";
import { byId } from "./dom.js";
import { causeOf } from "./words.js";

/**
 * @typedef {object} Model
 * @property {string} name
 * @property {boolean} readsImages
 * @property {boolean} isDocumentModel
 * @property {number} temperature
 */

const POLL_MILLISECONDS = 1000;

const waiting = byId("waiting", HTMLElement);
const reconnect = byId("reconnect", HTMLElement);

/**
 * @param {string} title
 * @param {string} detail
 */
function show(title, detail) {
  const heading = byId("waiting-title", HTMLElement);
  if (heading.textContent === title) return; // or a screen reader would repeat it
  heading.textContent = title;
  byId("waiting-detail", HTMLElement).textContent = detail;
}

/** @param {unknown} error */
async function waitAfter(error) {
  const status = error instanceof ApiError ? error.status : undefined;
  if (status === 503 || status === 0) {
    if (status === 503) show("Loading the model", "A first start may have to download it.");
    else show("The server is not answering", "This page goes on as soon as it is back.");
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    return;
  }
  if (status === 401) show("This server needs a key", "Whoever runs it can give you one.");
  else show("The server refused this page", causeOf(error));
  reconnect.hidden = false;
  await new Promise((resolve) => reconnect.addEventListener("click", resolve, { once: true }));
  reconnect.hidden = true;
}

/** @returns {Promise<Model>} */
export async function connect() {
  for (;;) {
    try {
      const props = await requestJson("props");
      waiting.hidden = true;
      return {
        name: props.model_alias,
        readsImages: props.modalities.vision,
        isDocumentModel: props.document_model,
        temperature: props.default_generation_settings.params.temperature,
      };
    } catch (error) {
      await waitAfter(error);
    }
  }
}

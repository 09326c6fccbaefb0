// The screen that waits until the server has a model and accepts the key.

import { ApiError, requestJson } from "./api.js";
import { byId } from "./dom.js";
import { causeOf } from "./words.js";

/**
 * @typedef {object} Model
 * @property {string} name
 * @property {boolean} readsImages
 * @property {boolean} readsVideo
 * @property {boolean} isDocumentModel
 *
 * @typedef {object} Server
 * @property {Model[]} models at least one
 * @property {boolean} hasChoice whether a request names its model or adapter
 * @property {string} [ocrModel] the router's choice for documents
 * @property {number} [temperature] unless each model has its own
 */

const POLL_MILLISECONDS = 1000;

class NoModels extends Error {}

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
  else if (error instanceof NoModels) show("This server has no model", "Download one with fovea pull.");
  else show("The server refused this page", causeOf(error));
  reconnect.hidden = false;
  await new Promise((resolve) => reconnect.addEventListener("click", resolve, { once: true }));
  reconnect.hidden = true;
}

/** @returns {Promise<Server>} */
async function describeServer() {
  const props = await requestJson("props");
  if (props.role !== "router") {
    const { model_alias: name, modalities, document_model: isDocumentModel } = props;
    const { temperature } = props.default_generation_settings.params;
    /** @type {string[]} */
    const names = [name, ...props.adapters];
    const { vision: readsImages, video: readsVideo } = modalities;
    const models = names.map((one) => ({ name: one, readsImages, readsVideo, isDocumentModel }));
    return { models, hasChoice: models.length > 1, temperature };
  }
  /** @type {{id: string, document_model: boolean, architecture: {input_modalities: string[]}}[]} */
  const listed = (await requestJson("v1/models")).data;
  if (listed.length === 0) throw new NoModels();
  const models = listed.map((model) => ({
    name: model.id,
    readsImages: model.architecture.input_modalities.includes("image"),
    readsVideo: model.architecture.input_modalities.includes("video"),
    isDocumentModel: model.document_model,
  }));
  return { models, hasChoice: true, ocrModel: props.ocr_model };
}

export async function connect() {
  for (;;) {
    try {
      const server = await describeServer();
      waiting.hidden = true;
      return server;
    } catch (error) {
      await waitAfter(error);
    }
  }
}

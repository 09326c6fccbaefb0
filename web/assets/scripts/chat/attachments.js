// The files that wait to go with the next message.

import { requestJson } from "../api.js";
import { byId, iconButton } from "../dom.js";
import { readAsDataUrl } from "../files.js";
import { requestedModel } from "../models.js";
import { announce, warn } from "../notices.js";
import { numberSetting } from "../settings.js";
import { causeOf } from "../words.js";
import { attachmentCard } from "./attachment-card.js";

/**
 * @typedef {import("./conversation.js").Attachment} Attachment
 * @typedef {{file: File, inspection?: Promise<void>, attachment?: Attachment}} Entry
 */

/** @type {Set<Entry>} */
const entries = new Set();

function show() {
  byId("attachments", HTMLElement).replaceChildren(...[...entries].map((entry) => {
    const card = attachmentCard(entry.file.name, entry.attachment);
    card.append(iconButton("close", `Remove ${entry.file.name}`, () => {
      entries.delete(entry);
      show();
      byId("message", HTMLElement).focus();
    }));
    return card;
  }));
}

/** @param {Entry} entry */
async function inspect(entry) {
  const { name } = entry.file;
  try {
    const data = await readAsDataUrl(entry.file);
    const request = {
      model: requestedModel("chat"),
      url: data,
      image_max_tokens: numberSetting("imageBudget"),
    };
    const found = await requestJson("v1/inspect", request);
    const { format, thumbnail, pages, image_tokens: tokens, video } = found;
    const kind = format.toLowerCase() === "pdf" ? "pdf" : "image";
    entry.attachment = { name, kind, data, thumbnail, tokens, pages };
    if (video) entry.attachment.seconds = video.seconds;
    announce(`Attached ${name}`);
  } catch (error) {
    if (entries.delete(entry)) warn(`${name} cannot be attached. ${causeOf(error)}`);
  }
  show();
}

/** @param {File[]} files */
export function attach(files) {
  for (const file of files) {
    /** @type {Entry} */
    const entry = { file };
    entries.add(entry);
    entry.inspection = inspect(entry);
  }
  show();
  byId("message", HTMLElement).focus();
}

/** The cost follows the model and the image budget. */
export function inspectAgain() {
  for (const entry of entries) entry.inspection = entry.inspection?.then(() => inspect(entry));
}

/** Waits for the inspections. If the files change meanwhile, it returns nothing and keeps them. */
export async function takeAttachments() {
  const wanted = [...entries];
  await Promise.all(wanted.map((entry) => entry.inspection));
  if (entries.size !== wanted.length || !wanted.every((entry) => entries.has(entry))) return undefined;
  entries.clear();
  show();
  return wanted.flatMap((entry) => entry.attachment ?? []);
}

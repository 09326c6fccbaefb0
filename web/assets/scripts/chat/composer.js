// The box in which a message is written.

import { byId } from "../dom.js";
import { onChosenFiles } from "../files.js";
import { attach, takeAttachments } from "./attachments.js";

const form = byId("composer", HTMLFormElement);
const message = byId("message", HTMLTextAreaElement);
const sendButton = byId("send", HTMLElement);
const stopButton = byId("stop-answer", HTMLElement);
const attachButton = byId("attach", HTMLElement);
const attachInput = byId("attach-input", HTMLInputElement);
const stillTypes = attachInput.accept;
const touchScreen = matchMedia("(pointer: coarse)");

function fitHeight() {
  message.style.height = "auto";
  message.style.height = `${message.scrollHeight}px`;
}

/** Not on a phone, where the keyboard would cover what there is to read. */
export function focusComposer() {
  if (!touchScreen.matches) message.focus();
}

/**
 * @param {boolean} readsImages
 * @param {boolean} readsVideo
 */
export function showAttachable(readsImages, readsVideo) {
  attachButton.hidden = !readsImages;
  attachButton.title = `Attach images${readsVideo ? ", videos" : ""} or PDFs`;
  attachButton.setAttribute("aria-label", attachButton.title);
  attachInput.accept = readsVideo ? `${stillTypes},video/*,.mkv` : stillTypes;
}

/** @param {boolean} isAnswering */
export function showAnswering(isAnswering) {
  if (document.activeElement === sendButton || document.activeElement === stopButton) focusComposer();
  sendButton.hidden = isAnswering;
  stopButton.hidden = !isAnswering;
}

/**
 * @param {(question: string, attachments: import("./conversation.js").Attachment[]) => void} onSend
 * @param {() => void} onStop
 */
export function startComposer(onSend, onStop) {
  onChosenFiles(attachInput, [attachButton], attach);

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (sendButton.hidden) return;
    const attachments = await takeAttachments();
    const question = message.value.trim();
    if (!attachments || (!question && attachments.length === 0)) return;
    message.value = "";
    fitHeight();
    onSend(question, attachments);
  });
  message.addEventListener("input", fitHeight);
  message.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || touchScreen.matches) return;
    event.preventDefault();
    form.requestSubmit();
  });
  stopButton.addEventListener("click", onStop);
  byId("chat", HTMLElement).addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) onStop();
  });
}

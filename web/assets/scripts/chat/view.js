// The chat view: which conversation is open, and the answer under way.

import { byId } from "../dom.js";
import { chooseModel, requestedModel } from "../models.js";
import { announce, warn } from "../notices.js";
import { causeOf } from "../words.js";
import { inspectAgain } from "./attachments.js";
import { complete } from "./completion.js";
import { focusComposer, showAnswering, showAttachable, startComposer } from "./composer.js";
import { addTurn, newConversation } from "./conversation.js";
import { expandHistory, showHistory, startHistory, warnOfStore } from "./history.js";
import { followEnd } from "./scrolling.js";
import { deleteConversation, loadConversation, saveConversation } from "./store.js";
import { turnView } from "./turn-view.js";

const turns = byId("turns", HTMLElement);
const scrollToEnd = followEnd(byId("thread", HTMLElement), turns);

let current = newConversation();
let stopper = new AbortController();
let answering = Promise.resolve();

/** So that a reload, and the way back from the documents, come to this conversation. */
function showAddress() {
  const address = current.turns.length > 0 ? `#chat/${current.id}` : "#chat";
  byId("chat-link", HTMLAnchorElement).href = address;
  if (!byId("chat", HTMLElement).hidden) history.replaceState(null, "", address);
}

async function save() {
  await saveConversation(current).catch(warnOfStore);
  await showHistory(current.id, remove);
}

async function answerLastTurn() {
  const earlier = current.turns.slice(0, -1);
  const turn = current.turns[earlier.length];
  const view = turnView(turn, retry);
  stopper = new AbortController();
  showAnswering(true);
  view.showWaiting();
  turns.append(view.root);
  scrollToEnd();
  showAddress();
  announce("Answering");
  await Promise.all([save(), complete(earlier, turn, stopper.signal, view)]);
  await save();
  view.showEnding();
  showAnswering(false);
  announce(turn.error ?? (turn.ending === "stopped" ? "Stopped" : turn.answer));
}

/**
 * @param {string} question
 * @param {import("./conversation.js").Attachment[]} attachments
 */
function ask(question, attachments) {
  addTurn(current, question, attachments);
  current.model = requestedModel("chat");
  answering = answerLastTurn();
}

function retry() {
  const last = current.turns.pop();
  if (!last) return;
  turns.lastElementChild?.remove();
  focusComposer();
  ask(last.question, last.attachments);
}

/** @param {import("./conversation.js").Conversation} conversation */
async function switchTo(conversation) {
  stopper.abort();
  await answering;
  current = conversation;
  chooseModel("chat", current.model);
  turns.replaceChildren(...current.turns.map((turn) => {
    const view = turnView(turn, retry);
    view.showEnding();
    return view.root;
  }));
  scrollToEnd();
  showAddress();
  focusComposer();
  await showHistory(current.id, remove);
}

/** @param {string} id */
async function remove(id) {
  if (id === current.id) await switchTo(newConversation());
  await deleteConversation(id).catch((error) => warn(`That chat cannot be deleted. ${causeOf(error)}`));
  await showHistory(current.id, remove);
  byId("new-chat", HTMLElement).focus();
}

/** @param {string} [id] of a saved chat; without one, a new chat opens */
export async function openChat(id) {
  if (id === current.id) return;
  const saved = id && await loadConversation(id).catch((error) => {
    warn(`That chat cannot be opened. ${causeOf(error)}`);
  });
  await switchTo(saved || newConversation());
}

/** @param {import("../connect.js").Model} model */
export function showChatModel({ readsImages, readsVideo, isDocumentModel }) {
  const forImages = isDocumentModel
    ? "This model is made for reading pages, and does best under Documents."
    : `Attach, drop or paste an image${readsVideo ? ", a video" : ""} or a PDF, and ask about it.`;
  byId("chat-title", HTMLElement).textContent = `What shall we ${readsImages ? "look at" : "talk about"}?`;
  byId("chat-invitation", HTMLElement).textContent = readsImages ? forImages : "This model reads only text.";
  showAttachable(readsImages, readsVideo);
  inspectAgain();
}

export function startChat() {
  startHistory();
  startComposer(ask, () => stopper.abort());
  byId("new-chat", HTMLElement).addEventListener("click", () => {
    expandHistory(false);
    location.hash = "chat";
    focusComposer();
  });
}

// A conversation, as it is saved. Browsers hold these for years: any change but a new optional field needs a
// new VERSION, and a migration in store.js.

export const VERSION = 1;

/**
 * @typedef {object} Attachment
 * @property {string} name
 * @property {"image" | "pdf"} kind
 * @property {string} data the whole file, as a data: URL
 * @property {string} thumbnail a data: URL
 * @property {number} tokens of the image, the clip or the first page
 * @property {number} pages
 * @property {number} [seconds] only of a clip. Its kind is "image", under which the server reads it too
 *
 * @typedef {object} Turn
 * @property {string} question
 * @property {Attachment[]} attachments
 * @property {string} answer
 * @property {"complete" | "length" | "stopped" | "failed"} ending
 * @property {string} [error] why it failed
 * @property {{tokens: number, tokensPerSecond: number, promptSeconds: number}} [speed]
 *
 * @typedef {object} Conversation
 * @property {number} version
 * @property {string} id
 * @property {string} title
 * @property {number} updated in milliseconds since 1970
 * @property {Turn[]} turns
 * @property {string} [model] of its last turn, if the server had several
 */

/** @returns {Conversation} */
export function newConversation() {
  // A page on plain http has no crypto.randomUUID.
  const id = [...crypto.getRandomValues(new Uint32Array(2))].map((word) => word.toString(36)).join("");
  return { version: VERSION, id, title: "", updated: Date.now(), turns: [] };
}

/**
 * @param {Conversation} conversation
 * @param {string} question
 * @param {Attachment[]} attachments
 */
export function addTurn(conversation, question, attachments) {
  conversation.title = conversation.title || [...question || attachments[0].name].slice(0, 80).join("");
  conversation.updated = Date.now();
  conversation.turns.push({ question, attachments, answer: "", ending: "stopped" });
}

/**
 * Such a turn is left out of later requests, which would otherwise fail too.
 * @param {Turn} turn
 */
export function wasRefused(turn) {
  return turn.ending === "failed" && turn.answer === "";
}

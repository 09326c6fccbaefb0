// One question and its answer.

import { copyButton } from "../copy-button.js";
import { callout, element, iconButton, progressLine } from "../dom.js";
import { showMarkdown } from "../markdown/show.js";
import { counted } from "../words.js";
import { attachmentCard } from "./attachment-card.js";
import { wasRefused } from "./conversation.js";

/** @typedef {import("./conversation.js").Turn} Turn */

const ENDINGS = { complete: "", length: "Cut off at the token limit", stopped: "Stopped", failed: "" };

/** @param {Turn} turn */
function questionOf({ question, attachments }) {
  const cards = attachments.map((attachment) => attachmentCard(attachment.name, attachment));
  return element("div", { class: "question" },
    element("h2", { class: "unseen" }, "You"),
    element("ul", { class: "attachments" }, ...cards),
    element("p", { dir: "auto" }, question));
}

/** @param {Turn} turn */
function factsOf({ ending, speed }) {
  const figures = speed ? [
    counted(speed.tokens, "token"),
    speed.tokensPerSecond ? `${speed.tokensPerSecond.toFixed(1)} tokens/s` : "",
    `prompt ${speed.promptSeconds.toFixed(1)} s`,
  ] : [];
  return [ENDINGS[ending], ...figures].filter(Boolean).join(" · ");
}

/**
 * @param {Turn} turn
 * @param {() => void} onRetry
 */
export function turnView(turn, onRetry) {
  const text = element("div", { class: "prose", dir: "auto" });
  const progress = progressLine();
  const answer = element("div", { class: "answer" }, element("h2", { class: "unseen" }, "Answer"), text);
  const root = element("article", { class: "turn" }, questionOf(turn), answer);
  let frame = 0;

  function draw() {
    cancelAnimationFrame(frame);
    frame = 0;
    progress.root.remove();
    showMarkdown(text, turn.answer, "chat");
  }

  return {
    root,

    showWaiting() {
      root.setAttribute("aria-busy", "true");
      progress.show("Waiting for the model");
      answer.append(progress.root);
    },

    /** @param {import("./completion.js").Progress} news */
    showProgress({ processed, total, tiles_processed: tilesDone = 0, tiles_total: tiles }) {
      if (tiles) progress.show(`Looking: ${tilesDone} of ${counted(tiles, "tile")}`, tilesDone, tiles);
      else progress.show("Reading the prompt", processed, total);
    },

    showText() {
      frame = frame || requestAnimationFrame(draw);
    },

    showEnding() {
      draw();
      root.removeAttribute("aria-busy");
      if (turn.error) {
        const consequence = wasRefused(turn) ? " Later messages will leave this one out." : "";
        answer.append(callout("error", turn.error + consequence));
      }
      const retry = iconButton("retry", "Retry", onRetry);
      retry.classList.add("retry");
      const copy = turn.answer ? copyButton("Copy the answer", turn.answer) : "";
      answer.append(element("footer", {}, copy, retry, element("span", { class: "facts" }, factsOf(turn))));
    },
  };
}

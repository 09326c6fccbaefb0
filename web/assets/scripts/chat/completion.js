// Asks the server for the answer to a conversation's last turn.

import { requestEvents } from "../api.js";
import { requestedModel } from "../models.js";
import { numberSetting, settings } from "../settings.js";
import { causeOf } from "../words.js";
import { wasRefused } from "./conversation.js";

/**
 * @typedef {import("./conversation.js").Turn} Turn
 * @typedef {{processed: number, total: number, tiles_processed?: number, tiles_total?: number}} Progress
 */

/** @param {import("./conversation.js").Attachment} attachment */
function partOf({ kind, name, data, seconds }) {
  if (kind === "pdf") return { type: "file", file: { filename: name, file_data: data } };
  const type = seconds === undefined ? "image_url" : "video_url";
  return { type, [type]: { url: data } };
}

/** @param {Turn} turn */
function questionMessage({ question, attachments }) {
  if (attachments.length === 0) return { role: "user", content: question };
  const files = attachments.map(partOf);
  return { role: "user", content: question ? [...files, { type: "text", text: question }] : files };
}

/**
 * @param {Turn[]} earlier
 * @param {Turn} turn
 */
function requestBody(earlier, turn) {
  const system = settings.systemPrompt ? [{ role: "system", content: settings.systemPrompt }] : [];
  const exchanges = earlier
    .filter((past) => !wasRefused(past))
    .flatMap((past) => [questionMessage(past), { role: "assistant", content: past.answer }]);
  return {
    model: requestedModel("chat"),
    messages: [...system, ...exchanges, questionMessage(turn)],
    temperature: numberSetting("temperature"),
    image_max_tokens: numberSetting("imageBudget"),
    return_progress: true,
  };
}

/**
 * Writes the answer into `turn`, and also how it ended, so it never throws.
 * @param {Turn[]} earlier
 * @param {Turn} turn
 * @param {AbortSignal} signal
 * @param {{showProgress(progress: Progress): void, showText(): void}} watcher
 */
export async function complete(earlier, turn, signal, watcher) {
  try {
    for await (const event of requestEvents("v1/chat/completions", requestBody(earlier, turn), signal)) {
      const choice = event.choices[0];
      if (event.prompt_progress) watcher.showProgress(event.prompt_progress);
      if (choice?.delta.content) {
        turn.answer += choice.delta.content;
        watcher.showText();
      }
      if (choice?.finish_reason) turn.ending = choice.finish_reason === "length" ? "length" : "complete";
      if (event.timings) {
        const { predicted_n: tokens, predicted_per_second: tokensPerSecond } = event.timings;
        turn.speed = { tokens, tokensPerSecond, promptSeconds: event.timings.prompt_ms / 1000 };
      }
    }
  } catch (error) {
    if (!signal.aborted) Object.assign(turn, { ending: "failed", error: causeOf(error) });
  }
}

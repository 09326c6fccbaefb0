import { element, icon } from "../dom.js";
import { counted } from "../words.js";

/** @param {number} seconds */
function clockTime(seconds) {
  const whole = Math.max(1, Math.round(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** @param {import("./conversation.js").Attachment} attachment */
function costOf({ kind, pages, tokens, seconds }) {
  const cost = counted(tokens, "token");
  if (seconds !== undefined) return `${clockTime(seconds)} video · ${cost}`;
  return kind === "pdf" && pages > 1 ? `${counted(pages, "page")} × ${cost}` : cost;
}

/**
 * @param {string} name
 * @param {import("./conversation.js").Attachment} [attachment] absent until the server has looked at the file
 */
export function attachmentCard(name, attachment) {
  const picture = attachment ? element("img", { src: attachment.thumbnail, alt: "" }) : icon("file");
  const caption = element("div", { class: "caption" },
    element("span", { class: "name", title: name }, name),
    element("span", { class: "cost" }, attachment ? costOf(attachment) : "Counting tokens…"));
  return element("li", { class: "attachment" }, element("div", { class: "picture" }, picture), caption);
}

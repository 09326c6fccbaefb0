// A page's concerns, folded into one line. Each that has a place points to it on the picture.

import { element, foldedCallout } from "../dom.js";
import { counted, sentence } from "../words.js";

/**
 * @param {string} text
 * @param {HTMLElement} mark
 */
function pointer(text, mark) {
  const button = element("button", { type: "button" }, text);
  const follow = () => mark.classList.toggle("current", button.matches(":hover, :focus"));
  for (const type of ["pointerenter", "pointerleave", "focus", "blur"]) button.addEventListener(type, follow);
  button.addEventListener("click", () => mark.scrollIntoView({ block: "center" }));
  return button;
}

/**
 * @param {import("./ocr.js").Concern[]} concerns
 * @param {(index: number) => HTMLElement | undefined} markOf
 */
export function concernList(concerns, markOf) {
  const items = concerns.map(({ message }, index) => {
    const mark = markOf(index);
    const text = sentence(message);
    const number = element("span", { class: "concern-number" }, String(index + 1));
    return element("li", {}, number, mark ? pointer(text, mark) : element("p", {}, text));
  });
  const list = element("ol", { class: "concerns" }, ...items);
  return foldedCallout("warning", `${counted(concerns.length, "thing")} to check`, list);
}

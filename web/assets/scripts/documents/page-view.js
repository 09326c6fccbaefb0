// One page beside its text.

import { copyButton } from "../copy-button.js";
import { callout, element, iconButton, progressLine } from "../dom.js";
import { showMarkdown } from "../markdown/show.js";
import { counted, sentence } from "../words.js";
import { concernList } from "./concerns.js";
import { pagePicture } from "./page-picture.js";

/**
 * @param {number} number
 * @param {(degrees: number) => void} onTurn clockwise
 */
export function pageView(number, onTurn) {
  const turns = element("span", { class: "page-turns" },
    iconButton("turn-left", `Turn page ${number} left and read it again`, () => onTurn(270)),
    iconButton("turn-right", `Turn page ${number} right and read it again`, () => onTurn(90)));
  const copy = element("span");
  const heading = element("header", {}, element("h3", {}, `Page ${number}`), turns, copy);
  const picture = pagePicture(number);
  const progress = progressLine();
  const result = element("div", { class: "result" });
  const root = element("li", { class: "page", tabindex: "-1" }, heading, picture.root, result);

  function showWaiting() {
    progress.show("Waiting");
    result.replaceChildren(progress.root);
    copy.replaceChildren();
  }

  /**
   * @param {import("./ocr.js").PageEvent} event
   * @param {boolean} isNew
   */
  function showText({ page, markdown }, isNew) {
    picture.showResult(page, isNew);
    const text = element("div", { class: "prose", dir: "auto" });
    showMarkdown(text, markdown, "document");
    result.replaceChildren(text);
    if (page.concerns.length > 0) result.prepend(concernList(page.concerns, picture.markOf));
    if (page.blank) result.append(element("p", { class: "hint" }, "This page is blank."));
    if (markdown.trim()) copy.replaceChildren(copyButton(`Copy page ${number}`, markdown));
  }

  showWaiting();
  return {
    root,
    showWaiting,
    showPreview: picture.showPreview,
    release: picture.release,

    /** @param {import("./ocr.js").StageEvent} event */
    showProgress({ stage, done, total = 0 }) {
      if (stage === "encoding") progress.show(`Looking: ${done} of ${counted(total, "tile")}`, done, total);
      else progress.show(`Writing: ${counted(done, "token")}`);
    },

    /**
     * @param {import("./ocr.js").ResultEvent | undefined} event nothing if the page was not read
     * @param {boolean} isNew false if it is shown again, since reading the page again came to nothing
     */
    showResult(event, isNew) {
      if (event?.type === "page") showText(event, isNew);
      else if (event) result.replaceChildren(callout("error", sentence(event.message)));
      else result.replaceChildren(element("p", { class: "hint" }, "This page was not read."));
    },
  };
}

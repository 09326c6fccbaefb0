// One page beside its text.

import { copyButton } from "../copy-button.js";
import { callout, element, progressLine } from "../dom.js";
import { toBlob } from "../files.js";
import { showMarkdown } from "../markdown/show.js";
import { counted, sentence } from "../words.js";

/** @param {number} number */
export function pageView(number) {
  const heading = element("header", {}, element("h3", {}, `Page ${number}`));
  const scan = element("div", { class: "scan" });
  const progress = progressLine();
  const result = element("div", { class: "result" }, progress.root);
  const root = element("li", { class: "page", tabindex: "-1" }, heading, scan, result);
  let imageUrl = "";
  progress.show("Waiting for the model");

  return {
    root,

    /** @param {import("./ocr.js").PreviewEvent} event */
    showPreview({ image }) {
      imageUrl = URL.createObjectURL(toBlob(image));
      scan.replaceChildren(element("img", { loading: "lazy", src: imageUrl, alt: `Page ${number}` }));
    },

    /** @param {import("./ocr.js").StageEvent} event */
    showProgress({ stage, done, total = 0 }) {
      if (stage === "encoding") progress.show(`Looking: ${done} of ${counted(total, "tile")}`, done, total);
      else progress.show(`Writing: ${counted(done, "token")}`);
    },

    /** @param {import("./ocr.js").PageEvent} event */
    showText({ page, markdown }) {
      const text = element("div", { class: "prose", dir: "auto" });
      showMarkdown(text, markdown, "document");
      const concerns = page.concerns.map(({ message }) => callout("warning", sentence(message)));
      result.replaceChildren(...concerns, text);
      if (page.blank) result.append(element("p", { class: "hint" }, "This page is blank."));
      if (markdown.trim()) heading.append(copyButton(`Copy page ${number}`, markdown));
    },

    /** @param {import("./ocr.js").PageErrorEvent} event */
    showError({ message }) {
      result.replaceChildren(callout("error", sentence(message)));
    },

    /** The run has ended, perhaps before this page was started. */
    showEnded() {
      progress.root.replaceWith(element("p", { class: "hint" }, "This page was not read."));
    },

    release() {
      URL.revokeObjectURL(imageUrl);
    },
  };
}

// A page's picture, with its blocks and concerns drawn on it.

import { element, svgElement } from "../dom.js";
import { toBlob } from "../files.js";

/**
 * @typedef {import("./ocr.js").Block} Block
 * @typedef {import("./ocr.js").Box} Box
 */

/** @type {Record<string, string>} */
const SOURCES = {
  text_layer: "PDF text",
  model: "Model",
  model_and_tesseract: "Model and Tesseract",
  tesseract: "Tesseract",
};

/** @param {Box} box */
function cornersOf([left, top, right, bottom]) {
  return [[left, bottom], [right, bottom], [right, top], [left, top]];
}

/** @param {Block} block */
function blockOutline({ kind, source, box, corners, more_boxes: moreBoxes = [] }) {
  if (!box) return [];
  const name = `${SOURCES[source]}: ${kind.replace("_", " ")}`;
  return [corners ?? cornersOf(box), ...moreBoxes.map(cornersOf)].map((points) => {
    const attributes = { class: `block from-${source}`, points: points.join(" ") };
    return svgElement("polygon", attributes, svgElement("title", {}, name));
  });
}

/**
 * @param {Box} box
 * @param {number} number
 */
function concernMark([left, top, right, bottom], number) {
  const mark = element("div", { class: "concern-mark" }, element("span", {}, String(number)));
  mark.classList.toggle("at-edge", left < 0.04); // where its number has no room beside it
  mark.style.inset = [top, 1 - right, 1 - bottom, left].map((part) => `${100 * part}%`).join(" ");
  return mark;
}

/** @param {Block[]} blocks */
function legendItems(blocks) {
  const used = Object.entries(SOURCES).filter(([key]) => blocks.some(({ source }) => source === key));
  return used.map(([source, name]) => element("li", { class: `from-${source}` }, name));
}

/** @param {number} number of the page */
export function pagePicture(number) {
  const image = element("img", { loading: "lazy", alt: `Page ${number}` });
  const overlay = element("div", { class: "overlay", "aria-hidden": "true" });
  const legend = element("ul", { class: "legend", "aria-label": "Where the text came from" });
  const root = element("div", { class: "scan" });
  const figure = element("figure", {}, legend, element("div", { class: "paper" }, image, overlay));
  /** @type {(HTMLElement | undefined)[]} */
  let marks = [];
  // The picture that the last result belongs to is kept until another result replaces it.
  let resultUrl = "";
  let pendingUrl = "";

  image.addEventListener("load", () => {
    figure.style.setProperty("--height", String(image.naturalHeight / image.naturalWidth));
  });

  function dropPending() {
    URL.revokeObjectURL(pendingUrl);
    pendingUrl = "";
  }

  return {
    root,

    /** @param {string} dataUrl */
    showPreview(dataUrl) {
      dropPending();
      image.src = pendingUrl = URL.createObjectURL(toBlob(dataUrl));
      overlay.replaceChildren();
      legend.replaceChildren();
      root.replaceChildren(figure);
    },

    /**
     * @param {import("./ocr.js").Page} page
     * @param {boolean} isNew false if it is the last result again
     */
    showResult({ blocks, concerns }, isNew) {
      if (isNew && pendingUrl) [resultUrl, pendingUrl] = [pendingUrl, resultUrl];
      dropPending();
      if (!resultUrl) return;
      image.src = resultUrl;
      marks = concerns.map(({ box }, index) => box && concernMark(box, index + 1));
      const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none" };
      const outlines = svgElement("svg", frame, ...blocks.flatMap(blockOutline));
      overlay.replaceChildren(outlines, ...marks.flatMap((mark) => mark ?? []));
      legend.replaceChildren(...legendItems(blocks));
    },

    /** @param {number} index of a concern */
    markOf: (index) => marks[index],

    release() {
      dropPending();
      URL.revokeObjectURL(resultUrl);
    },
  };
}

// Choosing, dropping, pasting and saving files.

import { byId, element } from "./dom.js";

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
export function readAsDataUrl(file) {
  return new Promise((resolve, reject) => {
    if (file.size === 0) throw new Error("the file is empty");
    const reader = new FileReader();
    // Chromium gives nothing for a file whose text would not fit in a string.
    reader.onload = () => {
      if (reader.result) resolve(String(reader.result));
      else reject(new Error("the file is too large"));
    };
    reader.onerror = () => reject(new Error("the file cannot be read"));
    reader.readAsDataURL(file);
  });
}

/**
 * A browser may keep a blob on disk, but never a string.
 * @param {string} dataUrl in base64
 */
export function toBlob(dataUrl) {
  const [head, base64] = dataUrl.split(",");
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  return new Blob([bytes], { type: head.slice("data:".length, head.indexOf(";")) });
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  const url = URL.createObjectURL(content);
  element("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}

/**
 * @param {HTMLInputElement} input
 * @param {HTMLElement[]} buttons that open its chooser
 * @param {(files: File[]) => void} take
 */
export function onChosenFiles(input, buttons, take) {
  for (const button of buttons) button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files ?? []];
    input.value = ""; // so that the same file can be chosen again
    if (files.length > 0) take(files);
  });
}

/**
 * Files that are dropped or pasted anywhere on the page.
 * @param {(files: File[]) => void} take
 */
export function onOfferedFiles(take) {
  const cover = byId("drop-cover", HTMLElement);
  /**
   * @param {Event} event
   * @param {DataTransfer | null} transfer
   */
  const accept = (event, transfer) => {
    if (!transfer?.files.length) return;
    event.preventDefault();
    if (!document.querySelector("dialog[open]")) take([...transfer.files]);
  };
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    cover.hidden = false;
  });
  document.addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) cover.hidden = true;
  });
  document.addEventListener("drop", (event) => {
    cover.hidden = true;
    accept(event, event.dataTransfer);
  });
  document.addEventListener("paste", (event) => {
    // Office programs add a picture of the text that was copied.
    const isRichText = ["text/plain", "text/html"].every((type) => event.clipboardData?.getData(type));
    if (!isRichText) accept(event, event.clipboardData);
  });
}

import { icon, iconButton } from "./dom.js";
import { announce, warn } from "./notices.js";

/**
 * The older way, since a page on plain http has no navigator.clipboard.
 * @param {string} text
 */
function copyByCommand(text) {
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return copyByCommand(text);
  }
}

/**
 * @param {string} label
 * @param {string} text
 */
export function copyButton(label, text) {
  const button = iconButton("copy", label, async () => {
    if (!await copy(text)) {
      warn("This browser does not let the page copy. Select the text instead.");
      return;
    }
    announce("Copied");
    button.replaceChildren(icon("done"));
    setTimeout(() => button.replaceChildren(icon("copy")), 1500);
  });
  return button;
}

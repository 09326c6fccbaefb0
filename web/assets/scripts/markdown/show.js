import { sanitisedBlocks } from "./sanitise.js";
import { typeset } from "./typeset.js";

/** @type {WeakMap<Element, string>} each shown block's HTML before its formulas were set */
const sources = new WeakMap();

/**
 * Blocks that have not changed stay, so a growing answer keeps its selection and sets each formula once.
 * @param {HTMLElement} container
 * @param {string} markdown
 * @param {Dialect} dialect
 */
export function showMarkdown(container, markdown, dialect) {
  const blocks = sanitisedBlocks(markdown, dialect);
  const shown = [...container.children];
  const changed = blocks.findIndex((block, index) => sources.get(shown[index]) !== block.outerHTML);
  const kept = changed < 0 ? blocks.length : changed;
  for (const block of shown.slice(kept)) block.remove();
  for (const block of blocks.slice(kept)) {
    sources.set(block, block.outerHTML);
    for (const holder of [block, ...block.querySelectorAll("[data-formula]")]) {
      const kind = holder.getAttribute("data-formula");
      if (kind) holder.replaceChildren(typeset(holder.textContent ?? "", kind === "display"));
    }
    container.append(block);
  }
}

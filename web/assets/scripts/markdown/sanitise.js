// Renders a model's Markdown as elements that cannot run scripts, load resources or imitate controls.

import { element } from "../dom.js";
import { FORMULA_SYNTAX } from "./formula-syntax.js";

// Debian's DOMPurify 2.4.1-2+deb12u1 reads this undeclared name on every call, and so always throws.
Object.assign(window, { shadowNode: { __depth: 0 } });

const LINK_TARGET = /^(?:https?:\/\/|mailto:)/i;
const EMBEDDED_IMAGE = /^data:image\/(?:png|jpeg|gif|webp);base64,/;
// The comments that fovea puts in a document's Markdown.
const OWN_REMARK = /^<!-- (?:page \d+|picture|(?:check|source): [^<>\n]*) -->/;

const ALLOWED_TAGS = [
  "a", "blockquote", "br", "code", "del", "em", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "img", "li", "ol",
  "p", "pre", "span", "strong", "table", "tbody", "td", "th", "thead", "tr", "ul",
];
const ALLOWED_ATTR = ["align", "alt", "data-formula", "href", "src", "start"];

marked.use(FORMULA_SYNTAX);
marked.use({
  // With no rule for it, raw HTML is text like any other.
  tokenizer: {
    tag: () => undefined,
    /**
     * @this {{options: {dialect: Dialect}}}
     * @param {string} source
     */
    html(source) {
      const remark = this.options.dialect === "document" && OWN_REMARK.exec(source);
      return remark ? { type: "space", raw: remark[0] } : undefined;
    },
  },
  renderer: {
    /** @param {boolean} isChecked */
    checkbox: (isChecked) => (isChecked ? "☑ " : "☐ "),
    /**
     * Any other image becomes a link to it. `false` leaves the work to marked.
     * @this {{link(href: string, title: string, html: string): string}}
     * @param {string} href
     * @param {string} title
     * @param {string} altHtml
     */
    image(href, title, altHtml) {
      return EMBEDDED_IMAGE.test(href) ? false : this.link(href, title, altHtml || "image");
    },
  },
});

/** @param {HTMLAnchorElement} link */
function confine(link) {
  if (LINK_TARGET.test(link.getAttribute("href") ?? "")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  } else {
    link.replaceWith(...link.childNodes);
  }
}

/**
 * @param {string} markdown
 * @param {Dialect} dialect
 */
function toHtml(markdown, dialect) {
  try {
    return marked.parse(markdown, { dialect, breaks: dialect === "chat", headerIds: false, mangle: false });
  } catch { // nested too deeply for the stack
    return element("pre", {}, markdown).outerHTML;
  }
}

/**
 * @param {string} markdown
 * @param {Dialect} dialect
 */
export function sanitisedBlocks(markdown, dialect) {
  const options = { ALLOWED_TAGS, ALLOWED_ATTR, ALLOW_DATA_ATTR: false, ALLOW_ARIA_ATTR: false };
  const fragment = DOMPurify.sanitize(toHtml(markdown, dialect), { ...options, RETURN_DOM_FRAGMENT: true });
  fragment.querySelectorAll("a").forEach(confine);
  return [...fragment.children];
}

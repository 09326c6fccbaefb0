// One file and what has been read from it. Its pages are shown as their events arrive.

import { element } from "../dom.js";
import { toBlob } from "../files.js";
import { causeOf, counted } from "../words.js";
import { readDocument } from "./ocr.js";
import { pageView } from "./page-view.js";

/**
 * @typedef {import("./ocr.js").Options} Options
 * @typedef {import("./ocr.js").ResultEvent} ResultEvent
 * @typedef {{name: string, status: string, failure: string, order: number[], results: ResultEvent[],
 *   outputs: Record<string, string>}} SavedReading
 */

/** Files are read one after another, so that the first is there soonest. */
let queue = Promise.resolve();

export class Reading {
  /**
   * @param {string} name
   * @param {File | undefined} file nothing after a reload
   * @param {(reading: Reading) => void} onChange for all but the pages, which it shows itself
   */
  constructor(name, file, onChange) {
    this.name = name;
    this.file = file;
    this.onChange = () => onChange(this);
    this.list = element("ol", { class: "pages" });
    this.status = "";
    this.failure = "";
    /** @type {number | undefined} of the pages, while it is known */
    this.fraction = undefined;
    /** @type {Options} */
    this.options = {};
    /** @type {number[]} the numbers of the chosen pages */
    this.order = [];
    /** @type {Map<number, ReturnType<typeof pageView>>} */
    this.views = new Map();
    /** @type {Map<number, ResultEvent>} */
    this.results = new Map();
    /** @type {Record<string, string>} whole files by format, while no page has changed since */
    this.outputs = {};
    /** @type {Map<number | string, {stopper: AbortController, turn: number}>} by page, or else by task */
    this.requests = new Map();
  }

  get isBusy() {
    return this.requests.size > 0;
  }

  /** The pages that have been read, in order. */
  get pages() {
    return this.order.flatMap((number) => {
      const event = this.results.get(number);
      return event?.type === "page" ? [event] : [];
    });
  }

  stop() {
    for (const { stopper } of this.requests.values()) stopper.abort();
  }

  close() {
    this.stop();
    for (const view of this.views.values()) view.release();
  }

  /**
   * Runs `work` in place of any under the same key. It never throws.
   * @param {number | string} key
   * @param {{status: string, turn?: number}} start
   * @param {(file: File, signal: AbortSignal) => Promise<void>} work
   * @param {(outcome: "Read" | "Stopped" | "Failed") => void} [end] not called if it has been replaced
   */
  async request(key, { status, turn = 0 }, work, end) {
    if (!this.file) return;
    this.requests.get(key)?.stopper.abort();
    const request = { stopper: new AbortController(), turn };
    const { signal } = request.stopper;
    this.requests.set(key, request);
    Object.assign(this, { status, failure: "", fraction: undefined });
    this.onChange();
    const failure = await work(this.file, signal).then(() => "", causeOf);
    if (this.requests.get(key) !== request) return;
    this.requests.delete(key);
    if (!signal.aborted && failure) this.failure = failure;
    if (!this.isBusy) this.status = `Read ${counted(this.pages.length, "page")}`;
    end?.(signal.aborted ? "Stopped" : failure ? "Failed" : "Read");
    this.onChange();
  }

  /** @param {Options} options */
  read(options) {
    this.close();
    this.requests.clear();
    Object.assign(this, { options, order: [], views: new Map(), results: new Map(), outputs: {} });
    this.list.replaceChildren();
    this.list.classList.remove("may-turn");
    const earlier = queue;
    const ended = this.request("all", { status: "Waiting" }, async (file, signal) => {
      await Promise.race([earlier, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
      if (signal.aborted) return;
      this.status = "Opening the file";
      this.onChange();
      for await (const event of readDocument(file, options, signal)) this.take(event);
    }, (outcome) => {
      if (outcome !== "Read") this.status = outcome + (this.order.length > 0 ? ` after ${this.tally()}` : "");
      for (const [number, view] of this.views) {
        if (!this.results.has(number)) view.showResult(undefined, true);
      }
      this.list.classList.add("may-turn");
    });
    queue = earlier.then(() => ended);
  }

  tally() {
    return `${this.results.size} of ${counted(this.order.length, "page")}`;
  }

  /** @param {import("./ocr.js").OcrEvent} event of the whole file's reading */
  take(event) {
    if (event.type === "start") this.order = event.pages;
    else if (event.type === "done") this.outputs = event.outputs;
    else if (!this.show(event)) return;
    this.status = `${this.tally()} read`;
    this.fraction = this.results.size / this.order.length;
    this.onChange();
  }

  /**
   * @param {import("./ocr.js").PreviewEvent | import("./ocr.js").StageEvent | ResultEvent} event
   * @returns {boolean} whether it ends its page
   */
  show(event) {
    const view = this.viewOf(event.number);
    if (event.type === "preview") view.showPreview(event.image);
    if (event.type === "progress") view.showProgress(event);
    if (event.type === "preview" || event.type === "progress") return false;
    this.results.set(event.number, event);
    view.showResult(event, true);
    return true;
  }

  /**
   * Adds the pages before it too, since several are read at once and any of them may report first.
   * @param {number} number
   */
  viewOf(number) {
    while (!this.views.has(number) && this.views.size < this.order.length) {
      const next = this.order[this.views.size];
      const view = pageView(next, (degrees) => this.turn(next, degrees));
      this.views.set(next, view);
      this.list.append(view.root);
    }
    const found = this.views.get(number);
    if (!found) throw new Error(`the server sent page ${number}, which was not asked for`);
    return found;
  }

  /**
   * Reads a page again. Turns add up while it is being read, and if that fails its text stays.
   * @param {number} number
   * @param {number} degrees clockwise
   */
  turn(number, degrees) {
    const last = this.results.get(number);
    const from = this.requests.get(number)?.turn ?? (last?.type === "page" ? last.page.turn : 0);
    const turn = (from + degrees) % 360;
    const view = this.viewOf(number);
    view.showWaiting();
    this.request(number, { status: `Reading page ${number} again`, turn }, async (file, signal) => {
      const options = { ...this.options, pages: String(number), turn, formats: [] };
      for await (const event of readDocument(file, options, signal)) {
        if (event.type === "page_error") throw new Error(event.message);
        if ("number" in event && this.show(event)) this.outputs = {};
      }
    }, () => {
      if (this.results.get(number) === last) view.showResult(last, false);
    });
  }

  /**
   * Whether `output` can give it. Only the server makes whole files, and it needs the file for that.
   * @param {string} format
   */
  offers(format) {
    const isReady = this.pages.length > 0 && !this.requests.has("all");
    return isReady && (Boolean(this.file) || format === "md" || format in this.outputs);
  }

  /**
   * @param {string} format
   * @returns {Promise<Blob | undefined>} nothing if it failed or was stopped
   */
  async output(format) {
    const { pages, outputs } = this;
    let text = outputs[format];
    if (text === undefined && format === "md") {
      text = `${pages.map(({ markdown }) => markdown.trim()).filter(Boolean).join("\n\n")}\n`;
    }
    if (text === undefined) {
      const options = {
        ...this.options,
        pages: String(pages[0].number), // a known one, so that nothing is read
        known_pages: pages.map(({ page }) => JSON.stringify(page)),
        formats: [format],
      };
      await this.request(format, { status: "Making the file" }, async (file, signal) => {
        for await (const event of readDocument(file, options, signal)) {
          if (event.type === "page_error") throw new Error(event.message);
          if (event.type === "done") text = event.outputs[format];
        }
      });
    }
    if (text === undefined) return undefined;
    // With this type, no browser opens the file as a page of this origin.
    const type = "application/octet-stream";
    return format === "pdf" ? toBlob(`data:${type};base64,${text}`) : new Blob([text], { type });
  }

  /** @returns {SavedReading} without what only the pictures and the server need */
  saved() {
    const results = [...this.results.values()].map((event) => {
      if (event.type !== "page") return event;
      const { turn, blank, concerns } = event.page;
      return { ...event, page: { turn, blank, concerns, blocks: [] } };
    });
    const status = this.isBusy ? `Stopped after ${this.tally()}` : this.status;
    const { name, failure, order, outputs } = this;
    return { name, status, failure, order, results, outputs };
  }

  /** @param {SavedReading} saved */
  restore({ status, failure, order, results, outputs }) {
    Object.assign(this, { status, failure, order, outputs });
    for (const event of results) this.show(event);
  }
}

// Keeps the OCR results across a reload. They are in sessionStorage, and so end with the tab.

/** @typedef {import("./reading.js").Reading} Reading */

const KEY = "fovea-readings";

/** @returns {import("./reading.js").SavedReading[]} */
export function savedReadings() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
  } catch {
    return []; // the browser allows no storage
  }
}

/** @param {Reading[]} readings as they will be then */
export function saveOnLeaving(readings) {
  addEventListener("beforeunload", (leaving) => {
    const saved = readings.filter(({ results }) => results.size > 0).map((reading) => reading.saved());
    try {
      sessionStorage.removeItem(KEY);
      sessionStorage.setItem(KEY, JSON.stringify(saved));
    } catch {
      if (saved.length > 0) leaving.preventDefault(); // they do not fit, so the browser asks first
    }
  });
}

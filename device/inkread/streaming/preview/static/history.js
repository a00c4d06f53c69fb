// The history list. Rows are only added and removed, so a text selection survives updates.

import { buildUrl } from "./api.js";
import { createElement, getElement } from "./dom.js";

const MAX_ROW_COUNT = 100;
const EMPTY_TEXTS = { current: "no number", unstable: "not stable", unavailable: "unavailable" };
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const list = getElement("history");

/** The request parameters that select the entries which the list lacks. */
export const historyCursor = { run_id: "", sequence: 0 };

function createRow({ time, region, text, state, doubt }) {
  const value = text.replaceAll("\n", " / ") || EMPTY_TEXTS[state];
  const description = (region ? `${region}: ` : "") + value + (doubt ? ` (doubtful: ${doubt})` : "");
  return createElement("li", {},
    createElement("time", { dateTime: time }, timeFormat.format(new Date(time))), " ",
    createElement("span", { className: doubt ? "is-flagged" : text ? "" : "is-empty" }, description));
}

export function appendHistory({ run_id: runId, history: entries }) {
  if (runId !== historyCursor.run_id) {
    Object.assign(historyCursor, { run_id: runId, sequence: 0 });
    list.replaceChildren();
  }
  for (const entry of entries) {
    list.prepend(createRow(entry));
    historyCursor.sequence = entry.sequence;
  }
  while (list.children.length > MAX_ROW_COUNT) list.lastChild.remove();
}

getElement("history-download").href = buildUrl("history.csv");

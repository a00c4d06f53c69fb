// The numbers or tables of one uploaded page, as a list and as boxes on its image.

import { correctCrop } from "./collection.js";
import { correctCell, correctNumber, insertNumber } from "./documents.js";
import { createElement, getElement, joinClasses } from "./dom.js";
import { formatCount, groupByLine } from "./format.js";
import { MAX_LABEL_COUNT, createBox, setImageSize } from "./stage.js";

/** Open the correction dialog on `box`, and render the page again after `applyText(text)`. */
function startCorrection(page, mode, box, text, applyText) {
  const { imageId } = page;
  const imageSize = page.results[mode].size;
  const onCorrect = (correctedText) => {
    applyText(correctedText);
    applyText = () => {}; // a retry after a failed save must not insert or remove a second number
    renderResult(page, mode);
  };
  correctCrop({ imageId, imageSize, box, text, onCorrect, restoreImage: () => page.restoreImage() });
}

export function addMissedNumber(page, box) {
  startCorrection(page, "numbers", box, "", (text) => insertNumber(page.results.numbers, box, text));
}

function buildNumbers(page) {
  const result = page.results.numbers;
  const hasLabels = result.items.length <= MAX_LABEL_COUNT;
  const entries = result.record.numbers.map((number, index) => {
    const { crop_box: cropBox, needs_review: isFlagged } = result.items[index];
    const classes = [isFlagged && "is-flagged", number.corrected && "is-corrected"];
    const onclick = () => startCorrection(page, "numbers", cropBox, number.text, (text) => correctNumber(result, index, text));
    return {
      line: number.line,
      isFlagged,
      button: createElement("button", { className: joinClasses("value", ...classes), onclick }, number.text),
      box: createBox(number.box, { label: hasLabels && number.text, classes, onclick }),
    };
  });
  const elements = groupByLine(entries).map((line) => createElement("div", { className: "line" }, ...line.map(({ button }) => button)));
  return { entries, elements, summary: formatCount(entries.length, "number"), emptyText: "No number was found. Move closer, or add one on the image." };
}

function buildTables(page) {
  const { tables } = page.results.tables.record;
  const entries = [];
  function createCell(cell) {
    if (cell.kind === "merged") return createElement("td");
    const classes = [cell.uncertain && "is-flagged", cell.corrected && "is-corrected"];
    const onclick = () => startCorrection(page, "tables", cell.box, cell.text, (text) => correctCell(cell, text));
    const button = createElement("button", { className: joinClasses(...classes), onclick }, cell.text);
    if (!cell.text) button.setAttribute("aria-label", "Empty cell");
    entries.push({ isFlagged: cell.uncertain, box: createBox(cell.box, { classes: ["is-cell", ...classes], onclick }) });
    return createElement("td", {}, button);
  }
  const elements = tables.map(({ rows }, index) => createElement("table", {},
    tables.length > 1 ? createElement("caption", {}, `Table ${index + 1}`) : "",
    ...rows.map((row) => createElement("tr", {}, ...row.map(createCell)))));
  return { entries, elements, summary: formatCount(tables.length, "table"), emptyText: "No table was found on this page. Try Numbers." };
}

export function renderResult(page, mode) {
  setImageSize(page.results[mode].size);
  const { entries, elements, summary, emptyText } = (mode === "tables" ? buildTables : buildNumbers)(page);
  const flaggedCount = entries.filter(({ isFlagged }) => isFlagged).length;
  getElement("summary").textContent = summary + (flaggedCount ? `, ${flaggedCount} to check` : "");
  getElement("result").replaceChildren(...(elements.length ? elements : [createElement("p", { className: "secondary" }, emptyText)]));
  getElement("number-boxes").replaceChildren(...entries.map(({ box }) => box));
}

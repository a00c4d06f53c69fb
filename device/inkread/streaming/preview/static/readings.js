// One card for each region of the live page, with its value and whether that is current.

import { requestJson } from "./api.js";
import { correctCrop } from "./collection.js";
import { createElement, getElement, joinClasses, renderChildren, setText, showToast } from "./dom.js";
import { formatDuration, groupByLine } from "./format.js";
import { openRegionDialog } from "./region_dialog.js";

/** `index` selects a number of the whole frame; a named region is corrected as a whole. */
async function correctReading(regionName, index) {
  try {
    const snapshot = await requestJson("snapshots", { method: "POST", parameters: { region: regionName } });
    const item = snapshot.items[index] ?? snapshot.items[0];
    correctCrop({ imageId: snapshot.image_id, imageSize: snapshot.size, box: item.crop_box, text: item.text });
  } catch (error) {
    showToast(error.message);
  }
}

function createCard({ name, region }) {
  const heading = createElement("div", { className: "card-header" }, createElement("h2", {}, name || "Reading"));
  if (region) {
    const editButton = createElement("button", { className: "edit", onclick: () => openRegionDialog(region) }, "Edit");
    editButton.setAttribute("aria-label", `Edit ${name}`);
    heading.append(editButton);
  }
  const note = createElement("p", { className: "note secondary" });
  note.setAttribute("aria-live", "off");
  return createElement("article", { className: "card reading" }, heading, createElement("div", { className: "lines" }), note);
}

function createLines({ name, region, numbers, doubt }, isCurrent) {
  const createValue = (text, index, className) =>
    createElement("button", { className: joinClasses("value", className), onclick: () => correctReading(name, index) }, text);
  const createLine = (...children) => createElement("div", { className: "line" }, ...children);
  if (!numbers.length) return [createLine(createValue(isCurrent ? "No number" : "No reading", 0, "is-empty"))];
  const lines = groupByLine(numbers).map((line) => createLine(...line.map((number) => {
    const isFlagged = region ? doubt : number.text.includes("?");
    return createValue(number.text, numbers.indexOf(number), isFlagged && "is-flagged");
  })));
  if (region?.unit) lines.at(-1).append(createElement("span", { className: "secondary" }, region.unit));
  return lines;
}

function describeReading({ age, doubt, numbers }, isCurrent, elapsed) {
  if (!isCurrent) return age === null ? "" : `Last seen ${formatDuration(age + elapsed)} ago`;
  if (doubt) return `Doubtful: ${doubt}`;
  return numbers.length ? "Tap to correct" : "";
}

export function renderReadings(state, { isConnected, elapsed }) {
  const container = getElement("readings");
  renderChildren(container, state.regions.map(({ definition }) => definition), () => state.regions.map(createCard));
  state.regions.forEach((status, index) => {
    const card = container.children[index];
    const isCurrent = isConnected && state.is_available && status.state === "current";
    card.classList.toggle("is-stale", !isCurrent);
    card.classList.toggle("is-flagged", Boolean(status.doubt));
    renderChildren(card.querySelector(".lines"), [status.numbers, status.doubt, isCurrent], () => createLines(status, isCurrent));
    setText(card.querySelector(".note"), describeReading(status, isCurrent, elapsed));
  });
}

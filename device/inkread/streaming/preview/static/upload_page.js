// The page of `inkread serve`: open files, step through their pages, and download the results.

import { requestJson, sendRequest } from "./api.js";
import { renderCollection } from "./collection.js";
import { openFile } from "./documents.js";
import { createElement, getElement, showToast } from "./dom.js";
import { addMissedNumber, renderResult } from "./result_view.js";
import { enableDrawing } from "./stage.js";

const pages = [];
const pageImage = getElement("page-image");
let pageIndex = 0;
let mode = "numbers";
let latestRenderId = 0;
let hasUnsavedCorrections = false;

function showErrors(messages) {
  Object.assign(getElement("upload-error"), { textContent: messages.join("\n"), hidden: !messages.length });
}

function refreshCollection() {
  requestJson("collection").then(({ collection }) => renderCollection(collection), () => {});
}

function renderControls(page) {
  getElement("welcome").hidden = true;
  getElement("workspace").hidden = getElement("header-actions").hidden = false;
  getElement("page-name").textContent = page.name;
  getElement("page-position").textContent = `${pageIndex + 1} of ${pages.length}`;
  for (const id of ["previous-page", "page-position", "next-page"]) getElement(id).hidden = pages.length < 2;
  getElement("previous-page").disabled = pageIndex === 0;
  getElement("next-page").disabled = pageIndex === pages.length - 1;
  getElement("draw").hidden = mode === "tables";
  document.querySelector("[data-format=xlsx]").hidden = mode !== "tables";
  for (const button of document.querySelectorAll("[data-mode]")) button.setAttribute("aria-pressed", button.dataset.mode === mode);
}

async function showPage(index) {
  const renderId = ++latestRenderId;
  const [page, pageMode] = [pages[(pageIndex = index)], mode];
  renderControls(page);
  getElement("summary").textContent = "Reading\u2026";
  getElement("result").setAttribute("aria-busy", true);
  getElement("number-boxes").replaceChildren();
  try {
    await page.read(pageMode);
    const image = await page.requestWithRestore(async () => (await sendRequest(`pages/${page.imageId}/image.jpg`)).blob());
    if (renderId !== latestRenderId) return;
    URL.revokeObjectURL(pageImage.src);
    Object.assign(pageImage, { src: URL.createObjectURL(image), hidden: false });
    renderResult(page, pageMode);
    refreshCollection();
  } catch (error) {
    if (renderId !== latestRenderId) return;
    pageImage.hidden = true;
    getElement("summary").textContent = "Not read";
    getElement("result").replaceChildren(createElement("p", { className: "error" }, error.message));
  }
  getElement("result").setAttribute("aria-busy", false);
}

/** Append the pages of `files` to those that are open, and show the first of them. */
async function addFiles(files) {
  const [firstIndex, errors] = [pages.length, []];
  for (const file of files) {
    showToast(`Opening ${file.name}`);
    try {
      pages.push(...(await openFile(file)));
    } catch (error) {
      errors.push(error.message);
    }
  }
  getElement("toast").hidden = true;
  showErrors(errors);
  if (pages.length > firstIndex) await showPage(firstIndex);
}

async function downloadResults(format) {
  const [records, errors, downloadMode] = [[], [], mode];
  for (const [index, page] of pages.entries()) {
    if (!page.results[downloadMode]) showToast(`Reading page ${index + 1} of ${pages.length}`);
    try {
      records.push((await page.read(downloadMode)).record);
    } catch (error) {
      errors.push(`Page ${index + 1} is not in the download: ${error.message}`);
    }
  }
  try {
    const response = await sendRequest(`exports/${downloadMode}.${format}`, { method: "POST", json: { records }, timeout: 120_000 });
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: `${pages[0].name.replace(/\.[^.]*$/, "")}-${downloadMode}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    hasUnsavedCorrections = false;
  } catch (error) {
    errors.push(error.message);
  }
  showErrors(errors);
}

for (const button of document.querySelectorAll("[data-input]")) {
  const input = getElement(button.dataset.input);
  button.onclick = () => input.click();
  input.onchange = () => {
    addFiles([...input.files]);
    input.value = "";
  };
}
for (const button of document.querySelectorAll("[data-mode]")) {
  button.onclick = () => {
    mode = button.dataset.mode;
    showPage(pageIndex);
  };
}
for (const button of document.querySelectorAll("[data-format]")) button.onclick = () => downloadResults(button.dataset.format);
getElement("previous-page").onclick = () => showPage(pageIndex - 1);
getElement("next-page").onclick = () => showPage(pageIndex + 1);
getElement("correction-form").addEventListener("submit", () => { hasUnsavedCorrections = true; });
enableDrawing((box) => {
  if (mode === "numbers" && pages[pageIndex].results.numbers) addMissedNumber(pages[pageIndex], box);
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedCorrections) event.preventDefault();
});
addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData.files.length) addFiles([...clipboardData.files]);
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("is-drop-target");
});
addEventListener("dragleave", () => document.body.classList.remove("is-drop-target"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("is-drop-target");
  addFiles([...event.dataTransfer.files]);
});
refreshCollection();

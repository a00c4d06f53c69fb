// The dialog that adds, changes or removes one region of the running stream.

import { requestJson } from "./api.js";
import { getElement, setText, showToast } from "./dom.js";
import { quoteForShell } from "./format.js";
import { enableDrawing } from "./stage.js";

const NAME_PATTERN = /^[\p{L}\p{N}_][\p{L}\p{N}_-]*$/u;
const BOX_FIELDS = ["x", "y", "width", "height"];
const OPTIONAL_FIELDS = ["digits", "decimals", "min", "max", "unit"];
const dialog = getElement("region");
const form = getElement("region-form");
const fields = form.elements;
let names = []; // of the regions in use
let editedName = null; // null for a new region
let saveError = null;

export function renderRegionSettings({ regions, settings_name: settingsName }) {
  names = regions.map(({ name }) => name);
  const definitions = regions.map(({ definition }) => definition).filter(Boolean);
  getElement("settings").hidden = !definitions.length && !saveError;
  setText(getElement("settings-note"),
    saveError ? `These regions are in use, but were not saved: ${saveError}`
    : settingsName ? `Changes are saved to ${settingsName}.`
    : "These regions last until inkread stops. To have changes saved, start it with --settings FILE.");
  setText(getElement("options"), definitions.map((text) => `--roi ${quoteForShell(text)}`).join(" "));
  setText(getElement("toml"), `roi = [${definitions.map((text) => JSON.stringify(text)).join(", ")}]`);
}

/** Edit `region`, an object with the fields of inkread.Region. */
export function openRegionDialog(region, isNew = false) {
  editedName = isNew ? null : region.name;
  getElement("region-title").textContent = isNew ? "New region" : "Edit region";
  getElement("region-remove").hidden = isNew;
  fields.regionName.value = region.name;
  for (const key of OPTIONAL_FIELDS) fields[key].value = region[key] ?? "";
  showWithBox(region.box);
  if (isNew) fields.regionName.select();
  else getElement("region-apply").focus();
}

function showWithBox(box) {
  BOX_FIELDS.forEach((key, index) => { fields[key].value = box[index]; });
  validateForm();
  dialog.showModal();
}

function findNameError(name) {
  if (!name) return "Enter a name.";
  if (!NAME_PATTERN.test(name)) return "Use only letters, digits, _ and -, with no - at the start.";
  return name !== editedName && names.includes(name) ? `Another region is named ${name}.` : "";
}

function validateForm() {
  const { regionName, min, max } = fields;
  regionName.setCustomValidity(findNameError(regionName.value));
  max.setCustomValidity(min.valueAsNumber > max.valueAsNumber ? "It is below Min." : "");
  const invalidField = form.querySelector("input:invalid");
  const prefix = invalidField && invalidField !== regionName ? `${invalidField.labels[0].textContent}: ` : "";
  getElement("region-error").textContent = prefix + (invalidField?.validationMessage ?? "");
  getElement("region-apply").disabled = Boolean(invalidField);
}

function buildDefinition() {
  const box = BOX_FIELDS.map((key) => fields[key].valueAsNumber);
  const givenKeys = OPTIONAL_FIELDS.filter((key) => fields[key].value.trim());
  return `${fields.regionName.value}=${[...box, ...givenKeys.map((key) => `${key}=${fields[key].value.trim()}`)]}`;
}

async function sendChange(method, json) {
  const path = editedName === null ? "regions" : `regions/${encodeURIComponent(editedName)}`;
  try {
    const response = await requestJson(path, { method, json });
    saveError = response.save_error;
    dialog.close();
    showToast(response.is_saved ? "Applied and saved" : `Applied, but not saved${saveError ? `: ${saveError}` : ""}`);
  } catch (error) {
    getElement("region-error").textContent = error.message;
  }
}

const startDrawing = enableDrawing((box) => {
  let index = 1;
  while (names.includes(`field${index}`)) index++;
  openRegionDialog({ name: `field${index}`, box }, true);
});

form.oninput = validateForm;
form.onsubmit = (event) => {
  event.preventDefault();
  sendChange(editedName === null ? "POST" : "PUT", { definition: buildDefinition() });
};
getElement("region-remove").onclick = () => sendChange("DELETE");
getElement("region-cancel").onclick = () => dialog.close();
getElement("region-redraw").onclick = () => {
  dialog.close();
  startDrawing(showWithBox);
};

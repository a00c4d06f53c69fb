// The dialog in which a person types what a crop really shows.

import { getElement } from "./dom.js";

const LABEL_PATTERN = /^[0-9.,:\/\s-]*$/;
const dialog = getElement("correction");
const form = getElement("correction-form");
const input = getElement("correction-text");
const image = getElement("correction-image");
const errorMessage = getElement("correction-error");
const saveButton = getElement("correction-save");
let actions = {};
let isBusy = false;

/**
 * Show `imageUrl` and `text`. A button is offered for each callback that is given:
 * onSave(text) and onDiscard() may reject, which shows the error, and close the dialog unless
 * they resolve to true. onWiden() returns the URL of a larger crop.
 */
export function openCorrectionDialog({ title, imageUrl, text, note = "", ...callbacks }) {
  actions = callbacks;
  getElement("correction-title").textContent = title;
  getElement("correction-note").textContent = note;
  getElement("correction-discard").hidden = !actions.onDiscard;
  getElement("correction-widen").hidden = !actions.onWiden;
  saveButton.hidden = getElement("correction-marks").hidden = input.readOnly = !actions.onSave;
  image.removeAttribute("src");
  image.src = imageUrl;
  input.value = text;
  validateText();
  if (!dialog.open) dialog.showModal();
  if (!actions.onSave) return;
  input.focus();
  const index = text.indexOf("?");
  input.setSelectionRange(Math.max(index, 0), index < 0 ? text.length : index + 1);
}

function validateText() {
  const isValid = LABEL_PATTERN.test(input.value);
  const hasOnlyUnreadable = LABEL_PATTERN.test(input.value.replaceAll("?", ""));
  saveButton.disabled = !isValid;
  input.setAttribute("aria-invalid", !hasOnlyUnreadable);
  errorMessage.textContent = isValid || !actions.onSave ? ""
    : hasOnlyUnreadable ? "Replace each ? with its digit, or delete it."
    : "Use only digits, spaces and . , - : /";
}

async function runAction(action) {
  if (isBusy) return;
  isBusy = true;
  try {
    if ((await action()) !== true) dialog.close();
  } catch (error) {
    errorMessage.textContent = error.message;
  } finally {
    isBusy = false;
  }
}

input.oninput = validateText;
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  form.requestSubmit();
};
form.onsubmit = (event) => {
  event.preventDefault();
  if (actions.onSave && !saveButton.disabled) runAction(() => actions.onSave(input.value.trim()));
};
getElement("correction-cancel").onclick = () => dialog.close();
getElement("correction-discard").onclick = () => runAction(actions.onDiscard);
getElement("correction-widen").onclick = () => { image.src = actions.onWiden(); };
for (const button of getElement("correction-marks").children) {
  button.onmousedown = (event) => event.preventDefault(); // keeps the phone's keyboard open
  button.onclick = () => {
    input.setRangeText(button.value, input.selectionStart, input.selectionEnd, "end");
    validateText();
  };
}

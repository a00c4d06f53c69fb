// DOM helpers. Text is only ever set as text nodes, never parsed as HTML.

const TOAST_MILLISECONDS = 4000;
const renderedKeys = new WeakMap();
let toastTimer;

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Join the class names that are not false or undefined. */
export const joinClasses = (...names) => names.filter(Boolean).join(" ");

/** An unchanged text keeps its selection, and is not announced again by screen readers. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Replace the children only if `data` changed, so that focus, selection and taps survive. */
export function renderChildren(element, data, createChildren) {
  const key = JSON.stringify(data);
  if (renderedKeys.get(element) === key) return;
  renderedKeys.set(element, key);
  element.replaceChildren(...createChildren());
}

export function showToast(message) {
  const toast = Object.assign(getElement("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { toast.hidden = true; }, TOAST_MILLISECONDS);
}

// The image with its boxes, and the gesture that draws a new box on it.

import { createElement, getElement, joinClasses, showToast } from "./dom.js";

const MIN_DRAWN_SIDE = 12; // CSS pixels; a shorter drag is a click
export const MAX_LABEL_COUNT = 12; // more labels would cover the writing
const stage = getElement("stage");
const drawButton = getElement("draw");
let imageSize = null;

export function setImageSize(size) {
  imageSize = size;
  stage.style.setProperty("--aspect-ratio", size[0] / size[1]);
}

/** `box` is [x, y, width, height] in image pixels. */
export function createBox(box, { label, classes = [], onclick } = {}) {
  const isNearTop = box[1] < imageSize[1] * 0.08;
  const element = createElement("div", {
    className: joinClasses("box", onclick && "is-interactive", isNearTop && "has-label-below", ...classes),
    onclick,
  });
  if (label) element.append(createElement("span", {}, label));
  positionBox(element, box);
  return element;
}

function positionBox(element, box) {
  ["left", "top", "width", "height"].forEach((property, index) => {
    element.style[property] = `${(100 * box[index]) / imageSize[index % 2]}%`;
  });
}

function getImagePoint(event) {
  const area = stage.getBoundingClientRect();
  const fractions = [(event.clientX - area.left) / area.width, (event.clientY - area.top) / area.height];
  return fractions.map((fraction, axis) => Math.round(Math.min(Math.max(fraction, 0), 1) * imageSize[axis]));
}

const computeBox = ([x0, y0], [x1, y1]) =>
  [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];

/**
 * Call `onDraw(box)` for each drawn box. A mouse always draws. A finger draws only in drawing
 * mode, which the "draw" button turns on: otherwise it scrolls and pinches as on any page.
 * Returns a function that turns drawing mode on for one box, with another callback.
 */
export function enableDrawing(onDraw) {
  let drag = null;
  let pendingCallback = null;

  function setDrawingMode(callback) {
    pendingCallback = callback;
    stage.classList.toggle("is-drawing", Boolean(callback));
    drawButton.setAttribute("aria-pressed", Boolean(callback));
    if (!callback) return;
    stage.scrollIntoView({ block: "nearest" });
    showToast("Drag a box around the number");
  }

  function cancelDrag() {
    drag?.element.remove();
    drag = null;
  }

  drawButton.onclick = () => setDrawingMode(pendingCallback || !imageSize ? null : onDraw);
  stage.onpointerdown = (event) => {
    cancelDrag(); // a second finger starts a pinch
    const isDrawing = event.pointerType === "mouse" ? event.button === 0 : pendingCallback;
    if (!imageSize || !isDrawing || !event.isPrimary) return;
    const start = getImagePoint(event);
    drag = { start, element: createBox(computeBox(start, start), { classes: ["is-draft"] }) };
  };
  addEventListener("pointermove", (event) => {
    if (!drag || !event.isPrimary) return;
    positionBox(drag.element, computeBox(drag.start, getImagePoint(event)));
    if (!drag.element.isConnected) stage.append(drag.element);
  });
  // Otherwise a quick drag ends in an invisible fling, and the next tap only stops that.
  stage.addEventListener("touchmove", (event) => drag && event.preventDefault(), { passive: false });
  addEventListener("pointercancel", cancelDrag);
  addEventListener("pointerup", (event) => {
    if (!drag) return;
    const box = computeBox(drag.start, getImagePoint(event));
    cancelDrag();
    if ((Math.min(box[2], box[3]) * stage.clientWidth) / imageSize[0] < MIN_DRAWN_SIDE) return;
    const callback = pendingCallback ?? onDraw;
    setDrawingMode(null);
    callback(box);
  });
  return setDrawingMode;
}

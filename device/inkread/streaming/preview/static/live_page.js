// The page of `inkread watch --view`: polls the stream's state and frame, and renders them.

import { requestJson, sendRequest } from "./api.js";
import { renderBanner } from "./banner.js";
import { renderCollection } from "./collection.js";
import { createElement, getElement, renderChildren, setText } from "./dom.js";
import { appendHistory, historyCursor } from "./history.js";
import { renderReadings } from "./readings.js";
import { renderRegionSettings } from "./region_dialog.js";
import { MAX_LABEL_COUNT, createBox, setImageSize } from "./stage.js";

const POLL_MILLISECONDS = 250;
const STALE_MILLISECONDS = 3000; // a state older than this is shown as stale
const textMask = getElement("text-mask");
let state = null;
let stateTime = 0; // from Date.now(), which unlike performance.now() advances while a phone sleeps
let pollError = null;
let drawnFrameKey = null;

async function pollState() {
  const requestTime = Date.now();
  try {
    state = await requestJson("state", { parameters: historyCursor, timeout: 2 * STALE_MILLISECONDS });
    [stateTime, pollError] = [requestTime, null];
    appendHistory(state);
    renderCollection(state.collection);
    renderRegionSettings(state);
  } catch (error) {
    pollError = error;
  }
  renderPage();
}

async function drawImage(canvas, path) {
  const bitmap = await createImageBitmap(await (await sendRequest(path)).blob());
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

async function pollFrame() {
  const key = `${state?.run_id} ${state?.frame_index} ${textMask.hidden}`;
  if (!state?.size || pollError || key === drawnFrameKey) return;
  try {
    await (textMask.hidden ? drawImage(getElement("frame"), "frame.jpg") : drawImage(textMask, "ink.png"));
    drawnFrameKey = key;
  } catch {
    // pollState reports a lost connection; the frame is requested again.
  }
}

/** A label above or below a region would cover the next field of a form. */
function chooseLabelSide([x, , width]) {
  const minSpace = state.size[0] / 5;
  if (x > minSpace) return "has-label-left";
  return state.size[0] - x - width > minSpace && "has-label-right";
}

function renderStage(isLive) {
  getElement("stage").classList.toggle("is-stale", !isLive);
  setText(getElement("stage-message"), isLive ? "" : state.size ? "Not live" : "No frame yet");
  if (!state.size) return;
  setImageSize(state.size);
  setText(getElement("frame-size"), state.size.join(" \u00d7 "));
  const regions = state.regions.map(({ region }) => region).filter(Boolean);
  renderChildren(getElement("region-boxes"), [regions, state.size], () =>
    regions.map(({ name, box }) => createBox(box, { label: name, classes: ["is-region", chooseLabelSide(box)] })));
  const numbers = isLive ? state.regions.flatMap((status) => status.latest_numbers) : [];
  const hasLabels = !regions.length && numbers.length <= MAX_LABEL_COUNT; // a region's card shows its text
  renderChildren(getElement("number-boxes"), [numbers, state.size], () =>
    numbers.map(({ text, box }) => createBox(box, { label: hasLabels && text, classes: [text.includes("?") && "is-flagged"] })));
}

function renderPage() {
  const elapsed = Math.max(Date.now() - stateTime, 0);
  const isConnected = !pollError && elapsed < STALE_MILLISECONDS;
  const connection = { isConnected, error: pollError, elapsed: elapsed / 1000 };
  renderBanner(state, connection);
  if (!state) return;
  const isLive = isConnected && state.is_available;
  const hints = isLive ? state.hints : [];
  renderReadings(state, connection);
  renderStage(isLive);
  renderChildren(getElement("hints"), hints, () => hints.map((hint) => createElement("li", {}, hint)));
}

async function repeatWhileVisible(poll) {
  try {
    if (!document.hidden) await poll();
  } finally {
    setTimeout(repeatWhileVisible, POLL_MILLISECONDS, poll);
  }
}

getElement("show-text-mask").onclick = ({ currentTarget }) => {
  textMask.hidden = !textMask.hidden;
  currentTarget.setAttribute("aria-pressed", !textMask.hidden);
};
// Rendering does not wait for a response: a request that hangs must not leave a value looking current.
setInterval(renderPage, POLL_MILLISECONDS);
document.addEventListener("visibilitychange", renderPage);
repeatWhileVisible(pollState);
repeatWhileVisible(pollFrame);

// The banner of the live page: whether what the page shows is current, and if not, why.

import { getElement, setText } from "./dom.js";
import { formatDuration } from "./format.js";

function describeStatus(state, { isConnected, error, elapsed }) {
  if (!isConnected) {
    const lastResponse = state ? `Last response ${formatDuration(elapsed)} ago` : "";
    if (error?.status === 403) return ["error", "This link is out of date", "Open the link that inkread printed"];
    if (!navigator.onLine) return ["error", "This device is offline", lastResponse];
    return state || error ? ["error", "No connection to inkread", lastResponse] : ["warning", "Connecting", ""];
  }
  if (!state.size) return ["warning", "Waiting for the first frame", ""];
  if (!state.is_available) {
    return ["error", "No frames from the camera", `Last frame ${formatDuration(state.frame_age + elapsed)} ago`];
  }
  const frameRate = `${state.fps.toFixed(1)} frames a second`;
  const isStable = state.regions.every((region) => region.state === "current");
  return isStable ? ["live", "Live", frameRate] : ["warning", "The scene is not stable", frameRate];
}

export function renderBanner(state, connection) {
  const [level, text, detail] = describeStatus(state, connection);
  getElement("banner").dataset.level = level;
  setText(getElement("banner-text"), text);
  setText(getElement("banner-detail"), detail);
}

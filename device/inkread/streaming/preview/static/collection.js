// Corrections for teaching: saving a crop with its label, and the review queue.

import { buildUrl, requestJson } from "./api.js";
import { openCorrectionDialog } from "./correction_dialog.js";
import { getElement, setText, showToast } from "./dom.js";
import { formatCount, quoteForShell } from "./format.js";

let collection = null;

/** `status` is null if the server runs without --collect. */
export function renderCollection(status) {
  collection = status;
  getElement("collection-off").hidden = Boolean(status);
  getElement("collection-on").hidden = !status;
  getElement("review").hidden = !status?.review_count;
  if (!status) return;
  setText(getElement("review"), `Review ${status.review_count} uncertain`);
  setText(getElement("label-count"), `${formatCount(status.label_count, "labelled image")}.`);
  setText(getElement("teach-command"), `inkread teach --data ${quoteForShell(status.directory)}`);
}

function widenBox([x, y, width, height], [imageWidth, imageHeight]) {
  const [marginX, marginY] = [Math.ceil(height / 2), Math.ceil(height / 10)];
  const [left, top] = [Math.max(x - marginX, 0), Math.max(y - marginY, 0)];
  const [right, bottom] = [Math.min(x + width + marginX, imageWidth), Math.min(y + height + marginY, imageHeight)];
  return [left, top, right - left, bottom - top];
}

/**
 * Let the person correct `text`, which was read in `box` of the server's image `imageId`.
 * `onCorrect(text)` is optional. `restoreImage()` sends an evicted image again and returns its id.
 */
export function correctCrop({ imageId, imageSize, box, text, onCorrect, restoreImage }) {
  const getImageUrl = () => buildUrl(`crops/${imageId}`, { box });
  const saveLabel = (label) => requestJson(`crops/${imageId}`, { method: "PUT", parameters: { box }, json: { text: label } });
  async function onSave(label) {
    onCorrect?.(label);
    if (!collection) return;
    const response = await saveLabel(label).catch(async (error) => {
      if (error.status !== 410 || !restoreImage) throw error;
      imageId = await restoreImage();
      return saveLabel(label);
    });
    renderCollection(response.collection);
    showToast(`Saved: ${formatCount(collection.label_count, "labelled image")}`);
  }
  openCorrectionDialog({
    title: "What is written here?",
    imageUrl: getImageUrl(),
    text,
    note: collection ? "" : "Nothing is stored. To keep corrections for teaching, restart inkread with --collect DIR.",
    onSave: collection || onCorrect ? onSave : undefined,
    onWiden: () => {
      box = widenBox(box, imageSize);
      return getImageUrl();
    },
  });
}

/** Show the first item of the queue. Returns false if the queue is empty. */
function reviewNextItem({ collection: status, review_items: items }) {
  renderCollection(status);
  if (!items.length) {
    showToast("Nothing is left to review");
    return false;
  }
  const path = `review/${items[0].id}`;
  openCorrectionDialog({
    title: `Review: ${items.length} left`,
    imageUrl: buildUrl(path),
    text: items[0].text,
    onSave: async (text) => reviewNextItem(await requestJson(path, { method: "PUT", json: { text } })),
    onDiscard: async () => reviewNextItem(await requestJson(path, { method: "DELETE" })),
  });
  return true;
}

getElement("review").onclick = () => requestJson("collection").then(reviewNextItem, (error) => showToast(error.message));

// Uploaded files and their pages. Results and corrections live here, not on the server.

import { requestJson } from "./api.js";
import { getElement } from "./dom.js";
import { groupByLine } from "./format.js";

const MAX_FILE_SIZE = Number(getElement("file-input").dataset.maxSize);
const TIMEOUT_MILLISECONDS = 300_000;

class UploadedFile {
  constructor(file) {
    this.file = file;
  }

  async upload() {
    if (this.file.size > MAX_FILE_SIZE) {
      throw new Error(`${this.file.name} is over the limit of ${MAX_FILE_SIZE / 1e6} MB. Reduce or split it`);
    }
    const options = { method: "POST", parameters: { name: this.file.name }, body: this.file, timeout: TIMEOUT_MILLISECONDS };
    ({ id: this.id, page_count: this.pageCount } = await requestJson("documents", options));
  }
}

class Page {
  results = {}; // by mode: {size, record, items}; `record` is the object that the command prints
  #requests = {};

  constructor(uploadedFile, number) {
    this.uploadedFile = uploadedFile;
    this.number = number;
  }

  get name() {
    return this.uploadedFile.file.name;
  }

  get imageId() {
    return `${this.uploadedFile.id}-${this.number}`;
  }

  /** Upload the file again after the server has evicted it. Returns the new image id. */
  async restoreImage() {
    await this.uploadedFile.upload();
    return this.imageId;
  }

  /** Call `request()`, and once more if the file had to be uploaded again. */
  async requestWithRestore(request) {
    try {
      return await request();
    } catch (error) {
      if (error.status !== 410) throw error;
      await this.restoreImage();
      return request();
    }
  }

  /** `mode` is "numbers" or "tables". Each is requested once, so that corrections are kept. */
  async read(mode) {
    this.#requests[mode] ??= this.requestWithRestore(() =>
      requestJson(`pages/${this.imageId}/${mode}`, { method: "POST", timeout: TIMEOUT_MILLISECONDS }));
    try {
      return (this.results[mode] = await this.#requests[mode]);
    } catch (error) {
      delete this.#requests[mode];
      throw error;
    }
  }
}

export async function openFile(file) {
  const uploadedFile = new UploadedFile(file);
  await uploadedFile.upload();
  return Array.from({ length: uploadedFile.pageCount }, (_, index) => new Page(uploadedFile, index + 1));
}

/** Set the text of `result.record.numbers[index]`. An empty text removes the number. */
export function correctNumber({ record, items }, index, text) {
  Object.assign(record.numbers[index], { text, confidence: 1, digits: [], corrected: true });
  items[index].needs_review = false;
  if (!text) [record.numbers, items].forEach((list) => list.splice(index, 1));
  const lines = groupByLine(record.numbers);
  lines.forEach((line, lineIndex) => line.forEach((number) => { number.line = lineIndex + 1; }));
  record.text = lines.map((line) => line.map((number) => number.text).join(" ")).join("\n");
}

/** Insert a number that was missed, in reading order. */
export function insertNumber(result, box, text) {
  const { numbers } = result.record;
  const centerY = box[1] + box[3] / 2;
  const neighbor = numbers.find(({ box: [, y, , height] }) => y <= centerY && centerY <= y + height);
  const lineAbove = numbers.findLast(({ box: [, y] }) => y < centerY)?.line ?? 0;
  const line = neighbor?.line ?? lineAbove + 0.5; // correctNumber renumbers the lines
  const index = numbers.filter((number) => number.line < line || (number.line === line && number.box[0] < box[0])).length;
  numbers.splice(index, 0, { text, box, line });
  result.items.splice(index, 0, { crop_box: box });
  correctNumber(result, index, text);
}

export function correctCell(cell, text) {
  Object.assign(cell, { text, kind: text ? "number" : "blank", confidence: 1, uncertain: false, corrected: true });
}

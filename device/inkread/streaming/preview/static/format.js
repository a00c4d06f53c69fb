// Text formatting that both pages use.

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function formatDuration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86_400)} days`;
}

export const quoteForShell = (text) =>
  /^[\w=,.\/:%+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Group items, which are in reading order, by their `line`. */
export function groupByLine(items) {
  const lines = new Map();
  for (const item of items) lines.set(item.line, [...(lines.get(item.line) ?? []), item]);
  return [...lines.values()];
}

// Formats counts, times and percentages for display.

export function formatCount(value) {
  return value.toLocaleString("en");
}

export function formatTime(ns) {
  const size = Math.abs(ns);
  if (size === 0 || size >= 1e9) {
    return `${(ns / 1e9).toFixed(size ? 3 : 0)} s`;
  }
  return size >= 1e6 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e3).toFixed(1)} µs`;
}

export function formatValue(metric, value) {
  if (metric.unit === "ns") {
    return formatTime(value);
  }
  return formatCount(value) + (metric.unit === "bytes" ? " B" : "");
}

export function formatChange(metric, delta) {
  return (delta > 0 ? "+" : "") + formatValue(metric, delta);
}

export function formatShare(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

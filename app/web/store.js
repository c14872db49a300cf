// `area` is "localStorage" or "sessionStorage". Either may be forbidden or full; the page then works without a memory.

export function recall(area, name, otherwise) {
  try {
    return JSON.parse(window[area].getItem(`hearth.${name}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function remember(area, name, value) {
  try {
    window[area].setItem(`hearth.${name}`, JSON.stringify(value));
  } catch {
    // See above.
  }
}

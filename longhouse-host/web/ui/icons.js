// Line icons on a 24-unit grid.

const ring = (x = 12, y = 12, r = 9) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  back: "M15 5l-7 7 7 7",
  bell: "M5 17h14c-1.5-1.5-2-3.5-2-7a5 5 0 0 0-10 0c0 3.5-.5 5.5-2 7zM10.5 20.5h3",
  branch: `${ring(7, 5, 2)}${ring(7, 19, 2)}${ring(17, 8, 2)}M7 7v10M17 10c0 5-10 2-10 7`,
  calendar: "M4 6h16v14H4zM4 11h16M8 3.5v4M16 3.5v4",
  chart: "M5 20v-7M12 20V4M19 20V9",
  check: "M5 13l4.5 4.5L19 7",
  chevron: "M9 6l6 6-6 6",
  clock: `${ring()}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  commit: `${ring(12, 12, 3.5)}M2.5 12h6M15.5 12h6`,
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  dash: "M8 12h8",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  eye: `M2 12c5-9 15-9 20 0-5 9-15 9-20 0${ring(12, 12, 2.5)}`,
  file: "M6 3h8l5 5v13H6zM13 3v6h6",
  find: `M3 6h17M3 12h6M3 18h6${ring(16, 14.5, 3.5)}M18.6 17.1l2.4 2.4`,
  folder: "M3 6h6l2 2.5h10V19H3z",
  helm: `${ring(12, 12, 6.5)}M12 2v20M3.3 7l17.4 10M3.3 17L20.7 7`,
  hide: "M3 10c5 7 13 7 18 0M12 15.5V19M6.5 13.7L4.5 17M17.5 13.7l2 3.3",
  key: `${ring(8, 15.5, 4)}M11 12.5L19.5 4M16 7.5l3 3`,
  list: "M9 6h11M9 12h11M9 18h11M4 6h.1M4 12h.1M4 18h.1",
  machine: "M4 5h16v11H4zM9 20h6M12 16v4",
  more: ring(5, 12, 0.8) + ring(12, 12, 0.8) + ring(19, 12, 0.8),
  note: "M5 7h14M5 12h14M5 17h8",
  pencil: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  person: `${ring(12, 8, 4)}M4.5 20.5c1-7 14-7 15 0`,
  phone: "M7 3h10v18H7zM12 17.5v.1",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  plus: "M12 5v14M5 12h14",
  power: "M12 3v9M7 6a8 8 0 1 0 10 0",
  question: `${ring()}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 17v.1`,
  rewind: "M9 5L4.5 9.5 9 14M4.5 9.5H15a4.5 4.5 0 0 1 0 9h-4",
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  send: "M12 19V5M6 11l6-6 6 6",
  settings: `M4 7h9M19 7h1M4 17h1M11 17h9${ring(16, 7, 2.5)}${ring(8, 17, 2.5)}`,
  shield: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6z",
  spark: "M12 3c.7 5 4 8.3 9 9-5 .7-8.3 4-9 9-.7-5-4-8.3-9-9 5-.7 8.3-4 9-9z",
  steer: "M5 20v-6a5 5 0 0 1 5-5h9M15 4.5L19.5 9 15 13.5",
  stop: "M7 7h10v10H7z",
  subagent: "M5 4v7a4 4 0 0 0 4 4h10M15 10.5l4.5 4.5-4.5 4.5",
  terminal: "M5 7l5 5-5 5M13 17h6",
  tool: "M14.5 3.5a5 5 0 0 0-4.3 7L3.5 17.2l3.3 3.3 6.7-6.7a5 5 0 0 0 7-4.3l-3.2 1.7-3.5-1-1-3.5z",
  top: "M5 4h14M12 20V9M7 14l5-5 5 5",
  theme: `${ring()}M12 3v18M12 9l5-3.5M12 14l8-5.5M12 19l8.5-6`,
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

// The heat map of a large cluster, and the tooltips of nodes in either form of the map.
import { colour, hideTip, onRepaintNeeded, showTip, surface } from "./canvas.js";
import { cursor, on, pane, query, root, select } from "./cursor.js";

// A cell's tone: 0 to 100 shades it, and the rest are as core/views/node_map.py names them.
const ABSENT = -1;
const CHOSEN = 101;
const FIRST_REJECTION = 102;
const SERIES = 8;
const layouts = new WeakMap();

function fill(tone, scored) {
  if (tone === ABSENT) return colour("surface");
  if (tone === CHOSEN) return colour("text");
  if (tone >= FIRST_REJECTION) return colour(`series-${2 + Math.min(tone - FIRST_REJECTION, SERIES - 2)}`);
  const share = Math.round((scored ? 20 + tone * 0.8 : tone) / 4) * 4;
  return colour(`color-mix(in oklab, var(--heat-high) ${share}%, var(--heat-low))`);
}

function paintGroup(canvas) {
  const width = canvas.parentElement.clientWidth;
  const selected = query().get("node") ?? /^node:(\d+)$/.exec(query().get("sel") ?? "")?.[1];
  const look = [width, selected, colour("surface"), canvas.dataset.cells].join();
  if (layouts.get(canvas)?.look === look) return;
  const { nodes, tones, pitch, scored } = JSON.parse(canvas.dataset.cells);
  const columns = Math.max(1, Math.floor((width - 4) / pitch));
  const pen = surface(canvas, width, Math.ceil(nodes.length / columns) * pitch + 4);
  const side = pitch - (pitch > 9 ? 2 : 1);
  const corner = (i) => [2 + (i % columns) * pitch, 2 + Math.floor(i / columns) * pitch];
  pen.strokeStyle = colour("line-strong");
  tones.forEach((tone, i) => {
    const [x, y] = corner(i);
    pen.beginPath();
    if (tone === ABSENT) {
      pen.moveTo(x + 1, y + side - 1);
      pen.lineTo(x + side - 1, y + 1);
      return pen.stroke();
    }
    pen.fillStyle = fill(tone, scored);
    if (pitch < 10 && tone < FIRST_REJECTION) return pen.fillRect(x, y, side, side);
    // Rejected nodes are round, so that colour is not the only difference.
    pen.roundRect(x, y, side, side, tone >= FIRST_REJECTION ? side / 2 : side / 6);
    pen.fill();
  });
  for (const [i, token] of [[tones.indexOf(CHOSEN), "text"], [nodes.indexOf(Number(selected)), "accent"]]) {
    if (i < 0) continue;
    const [x, y] = corner(i);
    for (const [stroke, lineWidth] of [["surface", 5], [token, 2]]) {
      Object.assign(pen, { strokeStyle: colour(stroke), lineWidth });
      pen.strokeRect(x - 2, y - 2, side + 4, side + 4);
    }
  }
  layouts.set(canvas, { nodes, columns, pitch, look });
}

const paint = () => pane.querySelectorAll("canvas[data-cells]").forEach(paintGroup);

function nodeAt(event) {
  const layout = layouts.get(event.target);
  if (!layout) return undefined;
  const [column, row] = [event.offsetX, event.offsetY].map((offset) => Math.floor((offset - 2) / layout.pitch));
  return column >= 0 && column < layout.columns ? layout.nodes[row * layout.columns + column] : undefined;
}

let hovered;
let asking;
pane.addEventListener("pointermove", (event) => {
  const node = nodeAt(event);
  if (node === hovered) return;
  hovered = node;
  clearTimeout(asking);
  if (node === undefined) return hideTip();
  asking = setTimeout(async () => {
    const wish = query();
    wish.set("node", node);
    const response = await fetch(`${root.dataset.tipUrl}?${wish}`).catch(() => null);
    if (!response?.ok) return;
    const parts = new DOMParser().parseFromString(await response.text(), "text/html").body.children;
    if (node === hovered) showTip(event.clientX, event.clientY, ...parts);
  }, 50);
});

pane.addEventListener("pointerleave", () => {
  hovered = undefined;
  hideTip();
});

pane.addEventListener("click", (event) => {
  const node = nodeAt(event);
  if (node !== undefined) select(`node:${node}`);
});

// The answer above the map grows and shrinks with time. Holding its height keeps the map still.
let answerHeight = 0;
function holdStill() {
  const moving = cursor.playing || document.getElementById("scrub").matches(":active");
  answerHeight = moving ? Math.max(answerHeight, document.getElementById("answer")?.offsetHeight ?? 0) : 0;
  pane.style.setProperty("--answer-height", `${answerHeight}px`);
}

on("painted", holdStill);
on("painted", paint);
onRepaintNeeded(pane, paint);

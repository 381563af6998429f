// What the scrubber and the map share: sharp canvases, in the theme's colours.

const known = new Map();

/** A colour token, resolved for the current theme. */
export function colour(token) {
  if (!known.has(token)) {
    const probe = document.body.appendChild(document.createElement("span"));
    probe.style.color = token.includes("(") ? token : `var(--${token})`;
    known.set(token, getComputedStyle(probe).color);
    probe.remove();
  }
  return known.get(token);
}

export function onRepaintNeeded(element, paint) {
  const repaint = () => {
    known.clear();
    paint();
  };
  document.addEventListener("themechange", repaint);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  document.fonts.ready.then(paint);
  new ResizeObserver(paint).observe(element);
}

/** Clear a canvas and size it in CSS pixels. */
export function surface(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  return pen;
}

const tip = document.getElementById("tip");

/** Show the tooltip beside a point, never over it. */
export function showTip(x, y, ...content) {
  tip.replaceChildren(...content);
  tip.hidden = false;
  const below = y + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(8, Math.min(x + 12, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${below ? y + 18 : y - 12 - tip.offsetHeight}px`;
}

export function hideTip() {
  tip.hidden = true;
}

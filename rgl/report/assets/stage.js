// Containers round their time stamps to a millisecond, so a frame counts as displayed from that much earlier.
const ROUNDING = 0.001;

const all = (root, selector) => [...root.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const timeOf = (element) => Number(element.dataset.time);
const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);
const nearest = (elements, time) => least(elements, (element) => Math.abs(timeOf(element) - time));

// The picture with its timeline, or on a narrow screen the picture alone.
const stickyPart = (article) => all(article, ".viewer, .screen").find((part) => getComputedStyle(part).display !== "contents");

// The picture sticks to the window while its sentences scroll, but at a file's two ends it may be partly outside.
function revealStage({ article }) {
  const { top, bottom } = stickyPart(article).getBoundingClientRect();
  scrollBy(0, Math.min(Math.floor(top), Math.max(0, Math.ceil(bottom + 12 - innerHeight))));
}

// Scrolling fires pointer events under a mouse that is at rest, so only a real move counts.
function onMouseMove(action) {
  let before = "";
  addEventListener("pointermove", (event) => {
    const place = `${event.screenX},${event.screenY}`;
    if (event.pointerType === "touch" || place === before) return;
    before = place;
    action(event.target, Boolean(event.buttons));
  });
}

// An object's box at a time, in thousandths of the frame, or null while it is hidden.
function boxAt({ spans, times, boxes }, time) {
  if (!spans.some(([start, end]) => start <= time + ROUNDING && (time + ROUNDING < end || start === time))) return null;
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time + ROUNDING) low = middle;
    else high = middle - 1;
  }
  return boxes[low];
}

// The boxes and their labels, over the picture.
class Stage {
  constructor(element) {
    this.element = element;
    this.region = element.querySelector(".region");
    this.marks = all(element, ".box").map((box) => {
      const tag = box.nextElementSibling;
      const [word, score] = tag.children;
      return { box, tag, word, score, own: { label: word.textContent, score: score.textContent }, corner: 0 };
    });
  }

  // `boxes` has a box or null for each object, and `words` the label and score that the sentence gives it, if any.
  draw(boxes, words, lit, region) {
    const shown = [];
    this.marks.forEach((mark, object) => {
      if (!boxes[object] && mark.box.hidden) return;
      mark.box.hidden = mark.tag.hidden = !boxes[object];
      for (const part of [mark.box, mark.tag]) part.classList.toggle("lit", object === lit && !part.hidden);
      if (!boxes[object]) return;
      Stage.place(mark.box, (mark.edges = boxes[object]));
      const { label, score } = words.get(object) ?? mark.own;
      // Replacing a text between a press and its release would lose the click.
      if (mark.word.textContent !== label) mark.word.textContent = label;
      if (mark.score.textContent !== score) mark.score.textContent = score;
      shown.push(mark);
    });
    this.region.hidden = !region;
    if (region) Stage.place(this.region, region);
    this.element.classList.toggle("pointing", Boolean(region || boxes[lit]));
    this.placeLabels(shown, this.marks[lit]);
  }

  static place({ style }, [x1, y1, x2, y2]) {
    [style.left, style.top, style.width, style.height] = [x1, y1, x2 - x1, y2 - y1].map((edge) => `${edge / 10}%`);
  }

  // Each label takes a free corner of its box, or else the nearest free place. It keeps its corner while it can, so
  // that it does not flicker as the video plays. In a full picture it is left out, unless its object is lit.
  placeLabels(marks, lit) {
    const [width, height] = [this.element.clientWidth, this.element.clientHeight];
    const sizes = marks.map(({ tag }) => [tag.offsetWidth, tag.offsetHeight]);
    const taken = [];
    marks.forEach((mark, number) => {
      const [w, h] = sizes[number];
      const [x1, y1, x2, y2] = mark.edges.map((edge, side) => (edge * (side % 2 ? height : width)) / 1000);
      const inside = ([x, y]) => [clamp(x, 0, width - w), clamp(y, 0, height - h)];
      const isFree = ([x, y]) => taken.every((t) => x >= t.right || x + w <= t.x || y >= t.bottom || y + h <= t.y);
      const corners = [y1 - h, y1, y2, y2 - h].flatMap((y) => [inside([x1, y]), inside([x2 - w, y])]);
      if (!isFree(corners[mark.corner])) mark.corner = Math.max(0, corners.findIndex(isFree));
      let place = corners[mark.corner];
      if (!isFree(place)) {
        const beside = taken.flatMap((t) => [[t.right, t.y], [t.x - w, t.y], [t.x, t.bottom], [t.x, t.y - h]]);
        place = least(beside.map(inside).filter(isFree), ([x, y]) => Math.hypot(x - x1, y + h - y1));
      }
      mark.tag.style.visibility = place || mark === lit ? "" : "hidden";
      const [x, y] = place ?? corners[0];
      mark.tag.style.translate = `${x}px ${y}px`;
      if (place) taken.push({ x, y, right: x + w, bottom: y + h });
    });
  }
}

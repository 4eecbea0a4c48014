// Containers round their time stamps to a millisecond, so a frame counts as displayed from that much earlier.
const ROUNDING = 0.001;

// How far the mouse must move from a click, in pixels, before it points at anything else.
const SLACK = 16;

const all = (root, selector) => [...root.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const timeOf = (element) => Number(element.dataset.time);
const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);
const nearest = (elements, time) => least(elements, (element) => Math.abs(timeOf(element) - time));

// The picture with its timeline, or on a narrow screen the picture alone.
const stickyPart = (article) => all(article, ".viewer, .screen").find((part) => getComputedStyle(part).display !== "contents");

// How much of an element is in the window, and not under the picture.
function visibleHeight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  const sticky = stickyPart(element.closest("article"));
  const covered = sticky.matches(".screen") && element.closest(".transcript") ? sticky.getBoundingClientRect().bottom : 0;
  return Math.min(bottom, innerHeight) - Math.max(top, covered, 0);
}

// The picture sticks to the window while its sentences scroll, but at a file's two ends it may be partly outside.
function revealStage({ article }) {
  const { top, bottom } = stickyPart(article).getBoundingClientRect();
  scrollBy(0, Math.min(Math.floor(top), Math.max(0, Math.ceil(bottom + 12 - innerHeight))));
}

// A press or a tap moves the focus too, and its click follows. What is pressed is in the window, and must not move.
let isPressing = false;
addEventListener("pointerdown", () => (isPressing = true), true);
for (const type of ["click", "pointercancel", "keydown"]) addEventListener(type, () => (isPressing = false), true);

// Scrolling fires pointer events under a mouse that is at rest, so only a real move counts. A click may scroll something
// else under the mouse, so the tremor of the hand that follows it does not count either.
function onMouseMove(action) {
  let [x, y, slack] = [-Infinity, -Infinity, 0];
  addEventListener("pointerup", (event) => ([x, y, slack] = [event.screenX, event.screenY, SLACK]));
  addEventListener("pointermove", (event) => {
    if (event.pointerType === "touch" || Math.hypot(event.screenX - x, event.screenY - y) <= slack) return;
    [x, y, slack] = [event.screenX, event.screenY, 0];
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
      return { box, tag, word, score, usual: { label: word.textContent, score: score.textContent }, corner: 0 };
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
      const { label, score } = words.get(object) ?? mark.usual;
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

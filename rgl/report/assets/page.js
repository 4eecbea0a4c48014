"use strict";

function showFrame(segment, frame) {
  segment.dataset.frame = frame;
  for (const part of segment.querySelectorAll("[data-frame]")) part.hidden = part.dataset.frame !== frame;
  for (const button of segment.querySelectorAll("[data-show]")) {
    const shown = button.dataset.show === frame;
    button.setAttribute("aria-pressed", shown);
    // The strip is one stop for Tab, and the arrow keys move within it.
    button.tabIndex = shown ? 0 : -1;
    if (shown) {
      const picture = segment.querySelector(".stage img");
      const thumbnail = button.querySelector("img");
      picture.hidden = !thumbnail;
      if (thumbnail && picture.src !== thumbnail.src) picture.src = thumbnail.src;
    }
  }
}

// Light whatever belongs to the thing that is pointed at, and put out the rest. The frame stays until another is asked for.
function pointAt(segment, target) {
  const word = target?.closest("[data-word]")?.dataset.word;
  for (const part of segment.querySelectorAll("[data-word]")) part.classList.toggle("lit", part.dataset.word === word);

  const box = target?.closest(".box") ?? segment.querySelector(".box.lit");
  const frame = box?.dataset.frame ?? target?.closest("[data-show]")?.dataset.show;
  if (frame !== undefined) showFrame(segment, frame);

  const place = target?.closest("[data-place]")?.dataset.place;
  const region = segment.querySelector(".region");
  region.hidden = !place;
  if (place) region.style.cssText = place;
  segment.querySelector(".stage").classList.toggle("pointing", Boolean(box || place));
}

for (const segment of document.querySelectorAll(".segment")) {
  showFrame(segment, segment.dataset.frame);
  for (const type of ["pointerover", "focusin", "click"]) {
    segment.addEventListener(type, (event) => pointAt(segment, event.target));
  }
  // A finger leaves as soon as it lifts, and its word should stay lit.
  segment.addEventListener("pointerleave", (event) => event.pointerType === "touch" || pointAt(segment, null));
  segment.addEventListener("focusout", () => segment.matches(":hover") || pointAt(segment, null));
  segment.addEventListener("keydown", (event) => {
    if (event.key === "Escape") pointAt(segment, null);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && !event.altKey && segment.querySelector(`[data-show="${Number(segment.dataset.frame) + step}"]`);
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
}

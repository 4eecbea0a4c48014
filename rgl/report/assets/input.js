const players = all(document, "article:has(.data)").map((article) => new Player(article));
const playerOf = (element) => players.find((player) => player.article.contains(element));
const TARGETS = "[data-word], .tag, .track, .node";

// What a word, a label, a row of the timeline or a graph's node asks to see.
function viewOf(player, target) {
  const { object, time, word } = target.dataset;
  const view = {
    object: object === undefined ? null : Number(object),
    word: word === undefined ? null : target,
    node: target.matches(".node") ? target : null,
  };
  const isInView = target.matches(".track") && player.boxAt(view.object, player.chosen);
  if (time === undefined || isInView) return view;
  if (!target.matches(".track") || player.video) return { ...view, time: Number(time), segment: player.segmentOf(target) };
  const frames = player.frames.filter((frame) => player.boxAt(view.object, { time: timeOf(frame) }));
  const frame = nearest(frames.length ? frames : player.frames, Number(time));
  return { ...view, time: timeOf(frame), segment: player.segmentOf(frame) };
}

function choose(player, view) {
  for (const other of players) {
    if (other !== player && other.lit.parts.length) other.choose(NOTHING_LIT);
  }
  player.choose(view);
}

function togglePlay(player) {
  for (const other of players) if (other !== player) other.video?.pause();
  player.togglePlay();
}

// The mouse.

let pointed = null;

function pointAt(target) {
  if (target === pointed) return;
  if (pointed) playerOf(pointed).setPreview(null);
  pointed = target;
  if (!target) return;
  const player = playerOf(target);
  const { time, segment, ...lit } = viewOf(player, target);
  const isTrackInView = player.objects[lit.object]?.segment === null && player.boxAt(lit.object, player.chosen);
  const stays = time === undefined || player.isPlaying || isTrackInView || target.matches(".track");
  if (!(player.isPlaying && lit.node)) player.setPreview(stays ? lit : { time, segment, ...lit });
}

onMouseMove((element, isPressed) => pointAt(isPressed ? null : (element.closest?.(TARGETS) ?? null)));
addEventListener("pointerout", (event) => pointed?.contains(event.relatedTarget) || pointAt(null));

// Clicks and taps.

function timeUnder(player, lane, event) {
  const { left, width } = lane.getBoundingClientRect();
  return player.start + clamp((event.clientX - left) / width, 0, 1) * (player.end - player.start);
}

function toggle(button, state) {
  const isOn = button.getAttribute(state) !== "true";
  button.setAttribute(state, isOn);
  return isOn;
}

function onClick(player, event) {
  const within = (selector) => event.target.closest(selector);
  const segment = player.segments[within("[data-segment]")?.dataset.segment] ?? player.segmentOf(event.target);
  if (within(".scrubber")) return player.transcript.follow();
  if (within("summary")) return player.transcript.prefer(!within("details").open);
  if (within(".play")) return togglePlay(player);
  if (within(".mute")) return void (player.video.muted = toggle(within(".mute"), "aria-pressed"));
  if (within(".more")) return void toggle(within(".more"), "aria-expanded");
  if (within(".expand")) {
    const open = Boolean(player.article.querySelector("details:not([open])"));
    for (const details of all(player.article, "details")) details.open = open;
    return player.transcript.prefer(open);
  }
  if (within(".track .lane")) {
    choose(player, { ...NOTHING_LIT, object: Number(within(".track").dataset.object) });
    player.seek(timeUnder(player, within(".lane"), event));
  } else if (within(TARGETS)) {
    choose(player, viewOf(player, within(TARGETS)));
  } else if (within(".frame")) {
    player.seek(timeOf(within(".frame")), segment);
  } else if (within(".span, .paragraph a")) {
    event.preventDefault();
    choose(player, NOTHING_LIT);
    if (player.video) player.seek(segment.start, player.isPlaying ? null : segment);
    else player.seek(segment.time, segment);
    if (within("a")) segment.element.querySelector(".sentence").scrollIntoView({ block: "nearest" });
  } else {
    return within(".stage") && player.video ? togglePlay(player) : choose(player, NOTHING_LIT);
  }
  revealStage(player);
}

// The keyboard.

// When the window gets the focus back, its element is focused again, which is no new choice.
let focusedOnLeaving = null;
addEventListener("blur", () => (focusedOnLeaving = document.activeElement));

function onFocus(player, { target }) {
  const isReturn = target === focusedOnLeaving;
  focusedOnLeaving = null;
  const list = target.closest("[data-list]");
  if (list && target !== list) for (const item of all(list, "button")) item.tabIndex = item === target ? 0 : -1;
  if (isReturn || !target.closest(TARGETS) || isPressing) return;
  pointAt(null);
  // Tab passes through the timeline on its way to the words, so a row waits for Enter or an arrow key.
  if (target.closest(".track")) return;
  choose(player, viewOf(player, target.closest(TARGETS)));
  target.scrollIntoView({ block: "nearest" });
  revealStage(player);
}

// Keys act on what is in the window, and never scroll back to something that was clicked earlier.
function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || !players.length) return;
  const focused = document.activeElement;
  const isFocusInView = Boolean(playerOf(focused)) && visibleHeight(focused) > 0;
  const player = isFocusInView ? playerOf(focused) : least(players, ({ stage }) => -visibleHeight(stage.element));
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const vertical = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const isScrubbing = isFocusInView && focused === player.scrubber;
  const [before] = player.current;
  const jump = { Home: -Infinity, End: Infinity, PageDown: -5, PageUp: 5 }[event.key];
  if (event.key === "Escape") {
    pointAt(null);
    return choose(player, NOTHING_LIT);
  }
  if (event.key.toLowerCase() === "k" || (isScrubbing && event.key === " ")) {
    togglePlay(player);
  } else if (isScrubbing && direction && player.video) {
    player.video.pause();
    player.seek(player.chosen.time + direction / player.rate);
    if (player.current[0] !== before) player.transcript.follow();
  } else if (isScrubbing && jump) {
    player.seek(player.chosen.time + jump);
    player.transcript.follow();
  } else if (direction) {
    pointAt(null);
    stepInView(player, direction, isFocusInView ? focused : null);
  } else if (vertical && isFocusInView && focused.closest("[data-list]")) {
    const items = all(focused.closest("[data-list]"), "button");
    const item = items[items.indexOf(focused) + vertical];
    item?.focus({ preventScroll: true });
    if (item?.closest(".track")) item.click();
  } else {
    return;
  }
  event.preventDefault();
}

function stepInView(player, direction, focused) {
  const seen = (segment) => visibleHeight(segment.element);
  const [current] = player.current;
  let from = focused?.closest(".strip") && player.segmentOf(focused);
  if (!focused) {
    const mostSeen = least(player.segments, (segment) => -seen(segment));
    const isCurrentSeen = current && 2 * seen(current) >= Math.min(current.element.offsetHeight, seen(mostSeen));
    if (!isCurrentSeen && seen(mostSeen) > 0) from = mostSeen;
  }
  const frame = player.step(direction, from === current ? null : from);
  if (!frame) return;
  const segment = player.segmentOf(frame);
  if (segment !== (from || current)) player.transcript.show(segment);
  // The focus follows from a strip, or from a graph that the step has replaced. A lone frame has no strip.
  if (!focused?.closest(".strip, figure")) return;
  (frame.closest("[hidden]") ? segment.element.querySelector(".span") : frame).focus({ preventScroll: true });
}

addEventListener("keydown", onKey);

const loader = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && playerOf(target).load()),
  { rootMargin: "50%" },
);

for (const player of players) {
  const { article, scrubber } = player;
  article.addEventListener("click", (event) => onClick(player, event));
  article.addEventListener("focusin", (event) => onFocus(player, event));
  scrubber?.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    scrubber.setPointerCapture(event.pointerId);
    player.seek(timeUnder(player, scrubber, event));
  });
  scrubber?.addEventListener("pointermove", (event) => {
    if (scrubber.hasPointerCapture(event.pointerId)) player.seek(timeUnder(player, scrubber, event));
  });
  loader.observe(article);
}

addEventListener("beforeprint", () => all(document, "details").forEach((details) => (details.open = true)));

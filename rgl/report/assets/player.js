const NOTHING_LIT = { object: null, word: null, node: null };

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

// One file's part of the page. All of it is drawn from one view: a time, a segment, and what is lit. A click, a tap or
// a key changes `chosen`. The mouse's position only lays `preview` over it, so moving the mouse loses nothing.
class Player {
  constructor(article) {
    const find = (selector) => article.querySelector(selector);
    const { span, rate, objects } = JSON.parse(find(".data").textContent);
    Object.assign(this, { article, rate, objects, start: span[0], end: span[1] });
    this.stage = new Stage(find(".stage"));
    this.still = find(".stage img");
    this.video = find("video");
    this.scrubber = find(".scrubber");
    this.timeline = new Timeline(article, objects);
    this.transcript = new Transcript(this);
    this.segments = all(article, ".segment").map((element, number) => ({
      element,
      number,
      start: Number(element.dataset.start),
      end: Number(element.dataset.end),
      // The frame to display when the segment is chosen.
      time: Number(element.dataset.first),
      frames: all(element, ".frame"),
      figures: all(element, "figure"),
      words: new Map(all(element, ".word").reverse().map((word) => [Number(word.dataset.object), word.dataset])),
      parts: [element, ...all(article, `[data-segment="${number}"]`)],
    }));
    this.frames = this.segments.flatMap((segment) => segment.frames);
    this.chosen = { time: this.segments[0].time, segment: this.segments[0], ...NOTHING_LIT };
    this.preview = null;
    this.current = [];
    this.isUntouched = true;
    for (const segment of this.segments) this.showFrame(segment, segment.time, false);
    new ResizeObserver(() => {
      article.style.setProperty("--screen", `${find(".screen").offsetHeight}px`);
      this.draw();
    }).observe(find(".screen"));
    this.draw();
  }

  get isPlaying() {
    return Boolean(this.video && !this.video.paused);
  }

  segmentOf(element) {
    return this.segments.find((segment) => segment.element.contains(element)) ?? null;
  }

  // Safari does not play a large data URL, so the video becomes a Blob.
  load() {
    const video = this.video;
    if (!video || video.src) return;
    const parts = all(this.article, ".part").map((part) => {
      const text = atob(part.textContent);
      const bytes = new Uint8Array(text.length);
      for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
      part.remove();
      return bytes;
    });
    video.addEventListener("loadedmetadata", () => this.draw());
    for (const type of ["seeked", "playing"]) {
      video.addEventListener(type, () => this.article.classList.add("ready"));
    }
    video.addEventListener("play", () => this.follow());
    video.addEventListener("pause", () => (video.ended ? this.seek(this.end) : this.draw()));
    video.addEventListener("error", () => {
      this.video = null;
      this.article.classList.remove("ready");
      for (const part of [video, ...all(this.article, ".play, .mute")]) part.remove();
      this.article.querySelector(".unplayable").hidden = false;
      this.seek(this.chosen.time);
    });
    video.src = URL.createObjectURL(new Blob(parts, { type: "video/mp4" }));
  }

  togglePlay() {
    if (!this.video) return;
    if (this.isPlaying) return this.video.pause();
    this.load();
    const fromStart = this.isUntouched || this.chosen.time + 1.5 / this.rate >= this.end;
    this.choose({ time: fromStart ? this.start : this.chosen.time, segment: null, node: null });
    // A pause that comes before the first frame rejects the promise, and is no error.
    this.video.play().catch(() => {});
  }

  // Draw each frame's boxes as the browser presents that frame.
  follow() {
    const video = this.video;
    const turn = (this.turn = {});
    const next = () => (video.requestVideoFrameCallback ? video.requestVideoFrameCallback(step) : requestAnimationFrame(step));
    const step = (_, frame) => {
      if (!this.isPlaying || turn !== this.turn) return;
      if (!video.seeking) this.chosen.time = this.start + (frame?.mediaTime ?? video.currentTime);
      this.draw();
      next();
    };
    this.transcript.followed = null;
    this.draw();
    next();
  }

  // Going to a time pauses the video.
  choose(change) {
    if ("time" in change) {
      this.video?.pause();
      this.isUntouched = false;
    }
    this.preview = null;
    Object.assign(this.chosen, change);
    if ("object" in change) this.timeline.open(change.object);
    this.draw();
  }

  // Go to any time, and keep playing. A tracked object stays lit. Without a video, only the still frames can be shown.
  seek(time, segment = null) {
    const lit = this.objects[this.chosen.object]?.segment === null ? { node: null } : NOTHING_LIT;
    time = clamp(time, this.start, this.end - (this.video ? 2 * ROUNDING : 0));
    if (!this.video && !segment) {
      const frame = nearest(this.frames, time);
      [time, segment] = [timeOf(frame), this.segmentOf(frame)];
    }
    if (!this.isPlaying || segment) return this.choose({ time, segment, ...lit });
    this.chosen.time = time;
    this.video.currentTime = time - this.start;
    this.choose(lit);
  }

  setPreview(preview) {
    if (!preview && !this.preview) return;
    this.preview = preview;
    this.draw();
  }

  // The next or the previous of the frames that the model saw, from a segment on to its neighbour.
  step(direction, from) {
    const [segment, time] = from ? [from, from.time] : [this.current[0], this.chosen.time];
    const inOrder = (frames) => (direction > 0 ? frames : [...frames].reverse());
    const isAhead = (frame) => direction * (timeOf(frame) - time) > 0;
    const frame = segment
      ? (inOrder(segment.frames).find(isAhead) ?? inOrder(this.segments[segment.number + direction]?.frames ?? [])[0])
      : inOrder(this.frames).find(isAhead);
    if (frame) this.seek(timeOf(frame), this.segmentOf(frame));
    return frame;
  }

  boxAt(object, { time, segment }, current = [segment]) {
    const item = this.objects[object];
    if (item.segment === null) return boxAt(item, time);
    // An untracked box belongs to one frame, and stays a moment longer only while the video plays.
    const owner = this.segments[item.segment];
    if (!current.includes(owner)) return null;
    if (this.isPlaying) return boxAt(item, time);
    const isOwnFrame = Math.abs(timeOf(nearest(owner.frames, time)) - item.times[0]) < ROUNDING;
    return isOwnFrame && (segment || boxAt(item, time)) ? item.boxes[0] : null;
  }

  draw() {
    const view = { ...this.chosen, ...this.preview };
    const { time } = view;
    const isRunning = ({ start, end }) => start <= time + ROUNDING && time + ROUNDING < end;
    const current = view.segment && !this.isPlaying ? [view.segment] : this.segments.filter(isRunning);
    this.showPicture(time, current);
    this.showSegments(time, current);
    this.showLit(view);
    if (this.preview?.time === undefined) this.timeline.follow(time, this.chosen.object, this.isPlaying);
    if (this.isPlaying) this.transcript.keepUp();
    const boxes = this.objects.map((_, object) => this.boxAt(object, view, current));
    const words = new Map(current.flatMap((segment) => [...segment.words]));
    this.stage.draw(boxes, words, view.object, view.node?.dataset.place?.split(",").map(Number));
    if (!this.scrubber) return;
    const played = clamp((time - this.start) / (this.end - this.start || 1), 0, 1);
    this.article.querySelector(".viewer").style.setProperty("--played", played);
    this.article.querySelector("time").textContent = clock(time);
    this.scrubber.setAttribute("aria-valuenow", time.toFixed(3));
    this.scrubber.setAttribute("aria-valuetext", clock(time));
    this.article.querySelector(".play")?.setAttribute("aria-label", this.isPlaying ? "Pause" : "Play");
  }

  showPicture(time, current) {
    const video = this.video;
    if (video?.readyState && video.paused) {
      // A little past the time, so that a time at which a frame starts gives that frame.
      const target = Math.min(time - this.start + ROUNDING, video.duration);
      if (Math.abs(video.currentTime - target) > ROUNDING / 2) video.currentTime = target;
    }
    if (this.isPlaying) return;
    const source = nearest(current[0]?.frames ?? this.frames, time).querySelector("img")?.src;
    this.still.hidden = !source;
    if (source && this.still.src !== source) this.still.src = source;
  }

  showSegments(time, current) {
    for (const segment of this.current.filter((other) => !current.includes(other))) {
      for (const part of segment.parts) part.classList.remove("current");
      this.showFrame(segment, segment.time, false);
    }
    for (const segment of current) {
      if (!this.preview) segment.time = timeOf(nearest(segment.frames, time));
      this.showFrame(segment, time, true);
      if (this.current.includes(segment)) continue;
      for (const part of segment.parts) part.classList.add("current");
      const link = segment.parts.find((part) => part.matches("a"));
      if (link) scrollWithin(link.parentElement, link);
    }
    this.current = current;
  }

  showFrame(segment, time, isCurrent) {
    const [frame, figure] = [nearest(segment.frames, time), nearest(segment.figures, time)];
    for (const other of segment.frames) {
      other.setAttribute("aria-pressed", isCurrent && other === frame);
      // The strip is one stop for Tab, and the arrow keys move within it.
      other.tabIndex = other === frame ? 0 : -1;
    }
    for (const other of segment.figures) other.hidden = other !== figure;
  }

  showLit({ object, word, node }) {
    if (this.lit?.object === object && this.lit.word === word && this.lit.node === node) return;
    for (const part of this.lit?.parts ?? []) part.classList.remove("lit");
    if (this.lit?.node) this.lit.node.closest("figure").querySelector("output").textContent = "";
    const parts = all(this.article, `[data-object="${object}"]:not(.box, .tag)`);
    if (word) parts.push(...all(word.closest(".segment"), `[data-word="${word.dataset.word}"]`));
    if (node) {
      parts.push(node);
      node.closest("figure").querySelector("output").textContent = node.dataset.detail;
    }
    for (const part of parts) part.classList.add("lit");
    this.lit = { object, word, node, parts };
  }
}

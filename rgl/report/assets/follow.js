// The parts of a file's page that follow its time.

// Scroll a list to one of its items. Unlike scrollIntoView, this never moves the page.
function scrollWithin(list, item) {
  const [outer, inner] = [list.getBoundingClientRect(), item.getBoundingClientRect()];
  list.scrollTop += Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.bottom));
}

// The rows of the tracked objects.
class Timeline {
  constructor(article, objects) {
    this.list = article.querySelector(".timeline");
    this.rows = all(article, ".track").map((element, object) => ({ element, spans: objects[object].spans }));
    this.present = [];
  }

  open(object) {
    this.rows.forEach(({ element }, place) => element.classList.toggle("open", place === object));
    if (this.rows[object]) scrollWithin(this.list, this.rows[object].element);
  }

  // Show the rows of the objects that are in the picture. Where they do not all fit, the newest and the chosen one win.
  follow(time, chosen, isPlaying) {
    const since = (row) => row.spans.find(([start, end]) => start <= time + ROUNDING && time + ROUNDING < end)?.[0];
    const present = this.rows.filter((row) => since(row) !== undefined).sort((a, b) => since(a) - since(b));
    if (present.length === this.present.length && present.every((row, place) => row === this.present[place])) return;
    this.present = present;
    for (const row of this.rows) row.element.classList.toggle("present", present.includes(row));
    const isInUse = isPlaying ? this.list.matches(":hover") && matchMedia("(hover: hover)").matches : this.rows[chosen];
    if (isInUse) return;
    for (const row of [...present, ...present.filter((other) => other === this.rows[chosen])]) {
      scrollWithin(this.list, row.element);
    }
  }
}

// The sentences with their evidence.
class Transcript {
  constructor(player) {
    this.player = player;
    // The segment that was last brought into the window, and the evidence that was opened only for the time being.
    this.followed = this.lent = null;
    this.opensEvidence = true;
  }

  // A reader who folds evidence away does not want the next sentence's either.
  prefer(isOpen) {
    [this.opensEvidence, this.lent] = [isOpen, null];
  }

  // Bring a sentence into the window, with as much of its evidence as fits.
  show({ element }, opensEvidence = true) {
    const details = element.querySelector("details");
    if (details && opensEvidence) details.open = true;
    const margin = parseFloat(getComputedStyle(element).scrollMarginTop);
    element.scrollIntoView({ block: element.offsetHeight + margin > innerHeight ? "start" : "nearest" });
    if (details?.open) element.querySelector(".strip:not([hidden])")?.scrollIntoView({ block: "nearest" });
    revealStage(this.player);
  }

  // Go to the current sentence, and fold the evidence that was opened for the one before.
  follow() {
    const [segment] = this.player.current;
    if (!segment || this.player.segments.length === 1) return;
    const details = segment.element.querySelector("details");
    if (this.lent && this.lent !== details) this.lent.open = false;
    if (this.lent !== details) this.lent = this.opensEvidence && !details?.open ? details : null;
    this.show((this.followed = segment), this.opensEvidence);
  }

  // The same while the video plays, unless the reader has scrolled away.
  keepUp() {
    const [segment] = this.player.current;
    if (!segment || segment === this.followed) return;
    if (visibleHeight(this.followed?.element ?? this.player.stage.element) > 0) this.follow();
    this.followed = segment;
  }
}

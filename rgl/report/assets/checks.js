const claimText = (claim) => claim.firstElementChild.textContent;
const verdictOf = (claim) => ["supported", "doubted", "unjudged"].find((name) => claim.classList.contains(name));

// One file's picture and captions. It displays one caption's objects, and the box of any claim that is lit. A click, a
// tap or the focus sets `chosen`, and the mouse's position only lays `preview` over it.
class CheckedFile {
  constructor(article) {
    const picture = article.querySelector(".stage");
    this.article = article;
    this.claims = all(article, ".claim");
    for (const claim of this.claims) {
      const mark = document.querySelector("#mark").content.cloneNode(true);
      for (const part of mark.children) part.classList.add(verdictOf(claim));
      mark.querySelector("b").textContent = claimText(claim);
      mark.querySelector("span").textContent = claim.lastElementChild.textContent || "not judged";
      picture.append(mark);
    }
    this.stage = new Stage(picture);
    this.frames = all(picture, "img");
    [this.clock, this.notice] = all(picture, ".notice");
    this.chosen = this.preview = null;
    new ResizeObserver(() => {
      article.style.setProperty("--screen", `${article.querySelector(".screen").offsetHeight}px`);
      this.draw();
    }).observe(picture);
  }

  // The caption and the claim that an element belongs to: a word, a claim, a box's label, or any part of a caption.
  viewOf(element) {
    const labelled = this.claims[this.stage.marks.findIndex(({ tag }) => tag.contains(element))];
    const caption = (labelled ?? element).closest(".segment");
    const place = (labelled ?? element).closest("[data-claim]")?.dataset.claim.split(" ")[0];
    return caption && { caption, claim: caption.querySelector(`.claim[data-claim="${place}"]`) };
  }

  choose(view) {
    [this.chosen, this.preview] = [view ?? (this.chosen && { caption: this.chosen.caption, claim: null }), null];
    this.draw();
  }

  draw() {
    const first = { caption: this.article.querySelector(".segment:not([hidden])"), claim: null };
    // The chosen claim stays lit while the mouse is anywhere in its caption but on another claim.
    const preview = this.preview?.claim || this.preview?.caption !== this.chosen?.caption ? this.preview : null;
    const { caption, claim } = [preview, this.chosen].find((view) => view && !view.caption.hidden) ?? first;
    if (!caption) return;
    const time = timeOf(claim?.dataset.place ? claim : caption);
    const frame = this.frames.find((image) => timeOf(image) === time);
    for (const image of this.frames) image.hidden = image !== frame;
    this.clock.hidden = !(this.clock.textContent = frame?.dataset.clock ?? "");
    for (const other of all(this.article, ".segment")) other.classList.toggle("current", other === caption);
    for (const part of all(this.article, "[data-claim]")) {
      part.classList.toggle("lit", caption.contains(part) && part.dataset.claim.split(" ").includes(claim?.dataset.claim));
    }
    // An attribute has its object's box, so while it is lit its label takes the place of the object's.
    const isShown = (other) =>
      other === claim ||
      (caption.contains(other) && other.matches(".object") && timeOf(other) === time && other.dataset.place !== claim?.dataset.place);
    const boxes = this.claims.map((other) => (isShown(other) && other.dataset.place?.split(",").map(Number)) || null);
    this.stage.draw(boxes, new Map(), this.claims.indexOf(claim), null);
    this.notice.hidden = !claim || Boolean(claim.dataset.place);
    if (this.notice.hidden) return;
    const probability = claim.lastElementChild.textContent;
    // A supported claim with no box is a denial.
    const finding = verdictOf(claim) === "supported" ? "supported" : "not found";
    this.notice.className = `notice ${verdictOf(claim)}`;
    this.notice.textContent = `${claimText(claim)}: ${probability ? `${finding} (${probability})` : "not judged"}`;
  }
}

// A file's boxes are made when it first comes near the window.
const articles = all(document, "article");
const opened = new Map();

function fileOf(element) {
  const article = element?.closest?.("article");
  if (!article?.querySelector(".stage")) return null;
  if (!opened.has(article)) opened.set(article, new CheckedFile(article));
  return opened.get(article);
}

const opener = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && fileOf(target)),
  { rootMargin: "50%" },
);
for (const article of articles) opener.observe(article);

let previewed = null;
let pointed = null;

function pointAt(element) {
  if (element === pointed) return;
  const [before, file] = [previewed, fileOf(element)];
  [pointed, previewed] = [element, file];
  if (before) before.preview = null;
  if (file) file.preview = file.viewOf(element);
  for (const changed of new Set([before, file])) changed?.draw();
}

onMouseMove((element) => pointAt(element.closest?.("[data-claim], .segment") ?? null));
document.documentElement.addEventListener("pointerleave", () => pointAt(null));

function choose({ type, target }) {
  const file = fileOf(target);
  pointAt(null);
  for (const other of opened.values()) if (other !== file && other.chosen?.claim) other.choose(null);
  file?.choose(file.viewOf(target));
  if (!file?.chosen?.claim) return;
  if (type === "focusin") target.scrollIntoView({ block: "nearest" });
  revealStage(file);
}

addEventListener("click", choose);
addEventListener("focusin", (event) => !isPressing && event.target.matches?.("[data-claim]") && choose(event));
addEventListener("keydown", ({ key }) => key === "Escape" && choose({ target: null }));

// Searching, filtering and sorting.

const [search, onlyDoubted, worstFirst, count] = all(document, ".filters :is(input, output)");
const commonest = all(document, ".commonest button");

function filter() {
  const wanted = search.value.trim().toLowerCase();
  const common = commonest.find((button) => button.getAttribute("aria-pressed") === "true");
  for (const article of articles) {
    const captions = all(article, ".segment");
    for (const caption of captions) {
      const doubted = all(caption, ".claim.doubted").map(claimText);
      const texts = [article.querySelector("h2"), ...all(caption, ".sentence, .claim b")].map((part) => part.textContent.toLowerCase());
      const isDoubted = common ? doubted.includes(claimText(common)) : doubted.length > 0;
      caption.hidden = !texts.some((text) => text.includes(wanted)) || (Boolean(common || onlyDoubted.checked) && !isDoubted);
    }
    article.hidden = captions.every((caption) => caption.hidden);
    if (!article.hidden) opened.get(article)?.draw();
  }
  const [shown, total] = [".segment:not([hidden])", ".segment"].map((selector) => all(document, selector).length);
  count.textContent = `${shown < total ? `${shown.toLocaleString("en")} of ` : ""}${total.toLocaleString("en")} caption${total === 1 ? "" : "s"}`;
}

function sort() {
  const lowest = new Map(articles.map((article) => [article, Math.min(...all(article, ".segment").map(({ dataset }) => dataset.lowest))]));
  const order = worstFirst.checked ? [...articles].sort((a, b) => lowest.get(a) - lowest.get(b)) : articles;
  document.querySelector("main").append(...order);
}

for (const button of commonest) {
  button.addEventListener("click", () => {
    for (const other of commonest) other.setAttribute("aria-pressed", other === button && other.getAttribute("aria-pressed") !== "true");
    filter();
  });
}
search.addEventListener("input", filter);
onlyDoubted.addEventListener("input", filter);
worstFirst.addEventListener("input", sort);
// A browser may restore the controls' state when the page is loaded again.
addEventListener("pageshow", () => {
  filter();
  if (worstFirst.checked) sort();
});

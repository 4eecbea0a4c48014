"""What a video-language model is asked. Each question gives one draft. Without refinement, only the first does."""

from datetime import timedelta

from rgl.inference.shots import Shot

_BRIEFLY = "Answer in one short sentence."
QUESTIONS = {
    ("short", "video"): (
        f"What is the main activity in this video? {_BRIEFLY}",
        f"What is happening in this video? {_BRIEFLY}",
        f"What is this video about? {_BRIEFLY}",
    ),
    ("short", "photo"): (
        f"What does this image show? {_BRIEFLY}",
        f"What is happening in this image? {_BRIEFLY}",
        f"What is the main subject of this image? {_BRIEFLY}",
    ),
    ("long", "video"): (
        "Describe what can be seen in this video in three sentences.",
        "Describe this video in three short, simple sentences.",
    ),
    ("long", "photo"): (
        "Describe what can be seen in this image in three sentences.",
        "Describe this image in three short, simple sentences.",
    ),
}
_COUNTS = {2: "two", 3: "three"}


def message(shot: Shot, question: str) -> list[dict[str, str]]:
    """A chat message's parts: the frames, and the question. A video has the wording that SmolVLM2 was trained on."""
    parts: list[str | None] = [None, question]
    if len(shot.times) > 1:
        count, length = _COUNTS.get(len(shot.times), len(shot.times)), timedelta(seconds=round(shot.end - shot.start))
        parts = [f"You are provided the following series of {count} frames from a {length} [H:MM:SS] video.\n"]
        for time in shot.times:
            parts += ["\nFrame from {:02}:{:02}:".format(*divmod(int(time - shot.start), 60)), None]
        parts.append(f"\n\n{question}")
    return [{"type": "image"} if part is None else {"type": "text", "text": part} for part in parts]

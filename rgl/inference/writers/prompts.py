"""What a video-language model is asked. Each question gives one draft. Without an editor, only the first does."""

from datetime import timedelta
from typing import NamedTuple

from rgl.inference.shots import Shot


class Question(NamedTuple):
    """A question, and the words that its answer is made to open with."""

    text: str
    opening: str = ""


_BRIEFLY = "Answer in one short sentence."
_QUESTIONS = {
    ("short", "video"): (
        Question(f"What is this video about? {_BRIEFLY}"),
        Question(f"What kind of video is this, and what does it show? {_BRIEFLY}", opening=" A"),
        Question(f"Who is doing what in this video? {_BRIEFLY}"),
    ),
    ("short", "photo"): (
        Question(f"What does this image show? {_BRIEFLY}"),
        Question(f"What is happening in this image? {_BRIEFLY}"),
        Question(f"What is the main subject of this image? {_BRIEFLY}"),
    ),
    ("long", "video"): (
        Question("Describe what can be seen in this video in three sentences."),
        Question("Describe this video in three short, simple sentences."),
    ),
    ("long", "photo"): (
        Question("Describe what can be seen in this image in three sentences."),
        Question("Describe this image in three short, simple sentences."),
    ),
}
_COUNTS = {2: "two", 3: "three"}


def questions_for(shot: Shot, detail: str) -> tuple[Question, ...]:
    """The questions about a photo or a video's shot, the best first."""
    return _QUESTIONS[detail, "photo" if len(shot.images) == 1 else "video"]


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

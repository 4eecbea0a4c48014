"""A model behind an OpenAI-compatible server, such as Ollama, vLLM or llama.cpp, as a writer."""

import base64
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any
from urllib.parse import unquote, urlsplit

from PIL import Image, ImageOps
from pydantic import Field, HttpUrl, NonNegativeInt, PositiveFloat, PositiveInt

from rgl.core.config import Settings, with_overrides
from rgl.core.errors import InputError
from rgl.inference.shots import Shot
from rgl.inference.writers.drafts import SENTENCES, finished_part, whole_sentences
from rgl.inference.writers.prompts import message, questions_for
from rgl.inference.writers.writer import Writer, Written

_THOUGHTS = re.compile(r"^\s*<think>.*?(?:</think>|$)", re.DOTALL)  # Some servers leave reasoning in the answer.


class ServerSearch(Settings):
    """What is asked of a server's model. Each draft is a request of its own."""

    max_words: PositiveInt = 40
    drafts: PositiveInt = 1


class ServerOptions(Settings):
    """How a server is used."""

    frames: PositiveInt = Field(default=3, description="The frames of a segment that are sent")
    size: PositiveInt = Field(default=768, description="The longest side of a frame that is sent, in pixels")
    requests: PositiveInt = Field(default=4, description="The requests in flight")
    timeout: PositiveFloat = Field(default=300, description="The seconds that an answer may take")
    retries: NonNegativeInt = Field(default=4, description="Further tries after a time-out, a rate limit or a 5xx")


class _ServerSettings(Settings):
    search: ServerSearch = ServerSearch()
    server: ServerOptions = ServerOptions()


class ServerWriter(Writer):
    """Sends each shot's frames, in order, to a server's chat completions. The key comes from `OPENAI_API_KEY`."""

    def __init__(self, name: str, url: str, *, overrides: Sequence[str] = (), detail: str = "short") -> None:
        try:
            import openai
        except ImportError as error:
            raise InputError(
                'a server needs the OpenAI client; run `pip install ".[server]"` in RGL\'s folder'
            ) from error
        try:
            HttpUrl(url)
        except ValueError:
            raise InputError("the server's address is no URL; give one such as http://localhost:8000/v1") from None
        settings, key = with_overrides(_ServerSettings(), overrides), os.environ.get("OPENAI_API_KEY", "").strip()
        self.name, self.frames, self._url = name, settings.server.frames, without_credentials(url)
        self._detail, self._search, self._options = detail, settings.search, settings.server
        self._secrets = [secret for secret in (key, unquote(urlsplit(url).password or "")) if secret]
        self._sampling: dict[str, Any] = {"temperature": 0}
        self._openai = openai
        self._client = openai.OpenAI(
            base_url=url, api_key=key or "none", timeout=self._options.timeout, max_retries=self._options.retries
        )

    def write(self, shots: Iterable[Shot]) -> Iterator[Written]:
        """The drafts of each shot. The later shots' requests are in flight while the caller works on an earlier one."""
        pool, in_flight = ThreadPoolExecutor(self._options.requests), deque[Future[Written]]()
        try:
            for shot in shots:
                in_flight.append(pool.submit(self._drafts, shot))
                if len(in_flight) > self._options.requests:
                    yield in_flight.popleft().result()
            while in_flight:
                yield in_flight.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def write_many(self, videos: Iterable[Iterable[Shot]]) -> Iterator[Written]:
        """The same, with the requests of several files in flight."""
        return self.write(chain.from_iterable(videos))

    def _drafts(self, shot: Shot) -> Written:
        """A failure that the next request would meet too is raised. Any other is given back, and fails one file."""
        openai, shot = self._openai, shot.distinct_frames()
        images = [self._data_url(image) for image in shot.images]
        questions = questions_for(shot, self._detail)[: self._search.drafts]
        try:
            return [self._draft(self._complete(message(shot, question.text), images)) for question in questions]
        except InputError as error:
            return error
        except openai.APITimeoutError:
            return InputError(f"the server gave no answer in {self._options.timeout:g} s; raise server.timeout")
        except openai.APIConnectionError:
            problem = "cannot be reached; check the address, and that the server is running"
        except openai.APIStatusError as error:
            said = f"answered {error.status_code} ({self._quoted(error.message)})"
            if error.status_code in (401, 403):
                problem = f"{said}; set OPENAI_API_KEY to a key that it takes"
            elif error.status_code in (404, 405):
                problem = f"{said}; check that it has the model {self.name}, and that the URL ends as in /v1"
            elif error.status_code == 402 or error.code == "insufficient_quota":
                problem = f"{said}; the account's quota is used up"
            else:
                return InputError(f"the server {said}")
        except (ValueError, AttributeError, TypeError, IndexError):  # The client does not validate what it is sent.
            problem = "does not answer as an OpenAI-compatible server does; check that the URL ends as in /v1"
        raise InputError(f"{self._url}: {problem}")  # Out here, no traceback holds the server's own words.

    def _complete(self, parts: Sequence[dict[str, str]], images: Sequence[str]) -> Any:
        """The server's first choice. No limit of tokens is sent, as a model's reasoning would count against it."""
        urls, sampling = iter(images), self._sampling
        content: Any = [
            {"type": "image_url", "image_url": {"url": next(urls)}} if part["type"] == "image" else part
            for part in parts
        ]
        try:
            chat = self._client.chat.completions
            return chat.create(model=self.name, messages=[{"role": "user", "content": content}], **sampling).choices[0]
        except self._openai.BadRequestError as error:
            if error.param not in sampling:
                raise
        self._sampling = {}  # Reasoning models take no temperature.
        return self._complete(parts, images)

    def _draft(self, choice: Any) -> str:
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise InputError(f"the server refused it ({self._quoted(choice.message.refusal or 'content filter')})")
        answer = _THOUGHTS.sub("", choice.message.content or "").replace("**", "")
        if choice.finish_reason == "length" and not (answer := finished_part(answer)):
            raise InputError("the server cut its answer off within the first sentence; raise its limit of tokens")
        if not answer.strip():
            raise InputError("the server's answer is empty")
        return " ".join(whole_sentences(answer, self._search.max_words, SENTENCES[self._detail]))

    def _data_url(self, image: Image.Image) -> str:
        side = min(self._options.size, max(image.size))
        pixels = ImageOps.contain(image, (side, side)).copy()
        pixels.info = {}  # Pillow would save the file's comment with them.
        pixels.save(jpeg := io.BytesIO(), "JPEG", quality=90)
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"

    def _quoted(self, text: str) -> str:
        """The start of a server's message, which may echo the key."""
        for secret in self._secrets:
            text = text.replace(secret, "…")
        return " ".join(text.split())[:300]


def without_credentials(url: str) -> str:
    """A URL as it may be shown and stored: without a user, a password or a query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

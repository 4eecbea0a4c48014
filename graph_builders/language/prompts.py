"""The style words of image prompts: "a lion, digital art, bokeh, 8k". They say how to draw, and name nothing drawn."""

import re
from itertools import groupby

from graph_builders.language.lexicon import word_set
from graph_builders.language.words import Kind, Word

# A stretch between commas is about style if it ends with one of these.
_STYLES = word_set(
    "aesthetic aesthetics anime artstation artwork award-winning behance blender bokeh cgi cgsociety chiaroscuro "
    "cinematic cinematography close-up closeup composition cyberpunk deviantart dof dslr fantasy flickr focus gouache "
    "hd hdr high-res high-resolution highres hyper-detailed hyper-realistic hyperdetailed hyperrealism hyperrealistic "
    "illustration impressionism isometric lighting lineart low-poly macro manga masterpiece minimalism minimalist "
    "monochrome octane photo-realistic photography photorealism photorealistic pixar pixiv quality raytracing realism "
    "realistic render rendered rendering resolution sci-fi steampunk style stylized surreal surrealism synthwave "
    "trending uhd ukiyo-e ultra-detailed ultra-realistic ultrarealistic unreal unsplash v-ray vaporwave vray "
    "watercolor watercolour ghibli"
)
# These have everyday uses too, so they count only at the end of a text, or in one that has some of those above.
_LOOSE_STYLES = word_set(
    "angle neon art atmosphere atmospheric beautiful blur cartoon color colors colour colours contrast dark deco "
    "definition detail detailed details dramatic drawing dreamy elegant engine epic ethereal exposure film flare "
    "gorgeous grain graphics hour illumination intricate lens light majestic moody mood nouveau painting palette "
    "pastel perspective photo photograph poly portrait professional retro scheme shading shadows sharp shot sketch "
    "smooth stunning symmetrical texture textures tones tracing vector vibrant view vintage vivid wallpaper whimsical "
    "winning"
)
_TECHNICAL = re.compile(r"\d+(k|mm|d|p|-bit)|\d+:\d+")  # 8k, 35mm, 3d, 16:9
_ANYWHERE = re.compile(r"\b(in the style of|trending on|(shallow )?depth of field)\b|- - \w")
_OPENINGS = re.compile(
    r"((art|painted|drawn|inspired) )?by (?!(the|an?|his|her|its|their) )"
    r"|(shot|rendered|featured) (on|in|with) |(oil|acrylic|ink) on |(style|rule) of |f / \d"
)


def skip_style_words(words: list[Word]) -> None:
    """Skip each stretch between commas that is about style, with a comma beside it."""
    stretches = [list(run) for is_mark, run in groupby(words, key=lambda word: word.text in ",;|.") if not is_mark]
    for stretch in stretches:
        if found := _ANYWHERE.search(text := _text(stretch)):  # "a cat in the style of Monet"
            for word in stretch[text.count(" ", 0, found.start()) :]:
                word.kind = Kind.SKIP
    if len(stretches) < 2:
        return
    is_prompt = any(_head(stretch) in _STYLES or _TECHNICAL.fullmatch(_head(stretch)) for stretch in stretches)
    last = True  # whether only style words follow
    for stretch in reversed(stretches):
        head, trails = _head(stretch), stretch is not stretches[0] and (last or is_prompt)
        loose = head in _LOOSE_STYLES or _OPENINGS.match(_text(stretch))
        empty = all(word.kind == Kind.SKIP for word in stretch)
        if head in _STYLES or _TECHNICAL.fullmatch(head) or empty or (trails and loose):
            start, end = stretch[0].index, stretch[-1].index + 1
            for word in words[start - 1 : end] if start else words[: end + 1]:
                word.kind = Kind.STOP if word.text == "." else Kind.SKIP
        else:
            last = False


def _text(stretch: list[Word]) -> str:
    return " ".join(word.text for word in stretch)


def _head(stretch: list[Word]) -> str:
    """The last word of a stretch that is a short noun phrase with no determiner, as a style is."""
    content = [word for word in stretch if word.kind not in (Kind.NUMBER, Kind.SKIP, Kind.COMMA, Kind.STOP)]
    bare = 0 < len(content) <= 4 and all(word.kind in (Kind.OPEN, Kind.ADVERB) for word in content)
    acts = any(word.text.endswith("ing") and word.tag == "VBG" for word in content[1:-1])  # "girl reading manga"
    return content[-1].text if bare and not acts else ""

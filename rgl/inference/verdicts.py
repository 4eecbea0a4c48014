"""From the grounder's answers to a verdict on each claim of a text."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graph_builders.language.claims import Claim, Statement
from rgl.inference.checks import SUPPORTED, SUPPORTED_CHOICE, SUPPORTED_DENIAL, CheckedClaim
from rgl.inference.grounding.graph_grounder import EncodedShot
from rgl.models.grounder.answers import Answerer, Answers
from rgl.models.grounder.instances import MOST_COUNTED
from rgl.models.grounder.query import Asked, Query, Questions, ask_denial


def judge_claims(
    answerer: Answerer, windows: Sequence[EncodedShot], statement: Statement, questions: Questions
) -> tuple[CheckedClaim, ...]:
    """A text's claims. A claim holds of a long video if it holds in any window, and a denial if it holds in all."""
    verdicts: dict[Claim, list[CheckedClaim]] = {claim: [] for claim in statement.claims}
    denials = {claim: ask_denial(statement, claim) for claim in verdicts if claim.denied and not claim.unjudged}
    granted = {claim.objects[0] for claim in verdicts if claim.kind == "object" and not claim.denied}
    for seen in windows:
        answers = answerer.answer(seen.frames, questions.query)
        for asked in questions.claims:
            verdicts[asked.claim].append(_affirmation(asked, questions.query, answers, seen))
        for claim, denied in denials.items():
            verdicts[claim].append(_denial(claim, denied, granted, answerer.answer(seen.frames, denied.query), seen))
    return tuple(_best(claim, found) for claim, found in verdicts.items())


def _best(claim: Claim, verdicts: Sequence[CheckedClaim]) -> CheckedClaim:
    if not verdicts:
        return _verdict(claim, None)
    best = (min if claim.denied else max)(verdicts, key=lambda verdict: verdict.probability or 0)
    # A large number can be refuted by too few objects, but not confirmed.
    if (claim.number or 0) >= MOST_COUNTED + (claim.bound != "at most") and best.supported != claim.denied:
        return replace(best, probability=None, supported=None)
    return best


def _verdict(claim: Claim, probability: float | None) -> CheckedClaim:
    supported = None if probability is None else probability >= (SUPPORTED_DENIAL if claim.denied else SUPPORTED)
    return CheckedClaim(
        *claim[:3], probability, supported, objects=claim.objects, denied=claim.denied, position=claim.position
    )


def _given_objects(asked: Asked, answers: Answers) -> float:
    """The probability of what is said of objects, if they are there."""
    if asked.field == "counts":
        return answers.counts[asked.row].probability
    return 1.0 if asked.field == "nodes" else float(getattr(answers, asked.field)[asked.row])


def _affirmation(asked: Asked, query: Query, answers: Answers, seen: EncodedShot) -> CheckedClaim:
    there = min(answers.nodes[node].probability for node in asked.nodes)
    verdict = _verdict(asked.claim, there * (given := _given_objects(asked, answers)))
    if (asked.claim.kind == "count" or asked.claim.position) and given < SUPPORTED_CHOICE:
        verdict = replace(verdict, supported=False)
    return _with_evidence(verdict, asked, query, answers, seen) if there >= SUPPORTED else verdict


def _denial(claim: Claim, denied: Questions, granted: set[int], answers: Answers, seen: EncodedShot) -> CheckedClaim:
    """One minus the probability of all that is denied. What the text takes for granted is judged by its own claims."""
    parts = [asked for asked in denied.claims if asked.claim == claim or asked.claim.objects[0] not in granted]
    there = [answers.nodes[asked.row].probability for asked in parts if asked.field == "nodes"]
    verdict = _verdict(claim, 1 - min(there, default=1) * math.prod(_given_objects(asked, answers) for asked in parts))
    if verdict.supported or not parts:
        return verdict
    return _with_evidence(verdict, parts[0 if claim.kind == "object" else -1], denied.query, answers, seen)


def _with_evidence(
    verdict: CheckedClaim, asked: Asked, query: Query, answers: Answers, seen: EncodedShot
) -> CheckedClaim:
    about = [query.attributes[asked.row][0]] if asked.field == "attributes" else asked.nodes
    found = [answers.counts[asked.row]] if asked.field == "counts" else [answers.nodes[node] for node in about]
    boxes = np.array([located.box for located in found if located.frame == found[0].frame])
    box = seen.in_pixels([*boxes[:, :2].min(0), *boxes[:, 2:].max(0)])
    return replace(verdict, box=box, time=seen.times[found[0].frame])

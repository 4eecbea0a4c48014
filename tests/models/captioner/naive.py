"""Both papers' equations as plain loops: one video, one sentence, one word and one region at a time.

It borrows a model's weights and its graph encoders (tests/graphs checks Eq. 1-3), and none of its other code.
"""

import math

import torch
from torch.nn.functional import layer_norm

from graph_builders import Relation, SceneGraph
from rgl.core.batch import END
from rgl.graphs import to_batch


def unit(vector):
    return layer_norm(vector, vector.shape)


def iou(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def lstm(weight, bias, inputs, cell):
    enter, forget, candidate, leave = (weight @ torch.cat(inputs) + bias).chunk(4)
    cell = torch.sigmoid(forget) * cell + torch.sigmoid(enter) * torch.tanh(candidate)
    return torch.sigmoid(leave) * torch.tanh(cell), cell


def attend(layer, rows, hidden):
    """GVD Eq. 2."""
    scores = torch.stack([layer.vector @ torch.tanh(layer.key(row) + layer.query(hidden)) for row in rows])
    return sum(weight * row for weight, row in zip(scores.softmax(0), rows, strict=True)), scores


def self_attend(layer, rows):
    attention = layer.self_attn
    projected = (attention.in_proj_weight @ row + attention.in_proj_bias for row in rows)
    queries, keys, values = zip(*(row.view(3, attention.num_heads, -1) for row in projected), strict=True)
    outputs = []
    for row, query in zip(rows, queries, strict=True):
        heads = []
        for head, asked in enumerate(query):
            weights = torch.stack([asked @ key[head] / math.sqrt(len(asked)) for key in keys]).softmax(0)
            heads.append(sum(weight * value[head] for weight, value in zip(weights, values, strict=True)))
        row = layer.norm1(row + attention.out_proj(torch.cat(heads)))
        outputs.append(layer.norm2(row + layer.linear2(layer.linear1(row).relu())))
    return outputs


def place(regions, frame, slot):
    return torch.tensor([*regions.boxes[frame, slot].tolist(), (int(frame) + 0.5) / len(regions.mask)])


def encode_regions(encoder, regions):
    """GVD Eq. 4 and 5: each unmasked proposal's frame, box, encoding and class logits."""
    head, found = dict(encoder.classifier.head.named_parameters()), []
    for frame, slot in zip(*regions.mask.nonzero(), strict=True):
        r = torch.relu(head["embed_weight"] @ torch.tensor(regions.features[frame, slot]) + head["embed_bias"])
        logits = head["class_weight"] @ r + head["class_bias"]
        parts = [r, logits.softmax(0), encoder.location(place(regions, frame, slot))]
        found.append((frame, regions.boxes[frame, slot], encoder.project(torch.cat([unit(p) for p in parts])), logits))
    frames, boxes, rows, logits = zip(*found, strict=True)
    for layer in encoder.layers:
        rows = self_attend(layer, rows)
    return frames, boxes, rows, logits


def refined_graph(encoder, regions, graphs):
    objects, relations, features, places = [], [], torch.zeros(0, regions.features.shape[-1]), torch.zeros(0, 5)
    for frame, graph in enumerate(graphs):
        relations += [Relation(r.subject + len(objects), r.predicate, r.object + len(objects)) for r in graph.relations]
        objects += graph.objects
        for item in graph.objects:
            features = torch.cat([features, torch.tensor(regions.features[frame, item.region])[None]])
            places = torch.cat([places, place(regions, frame, item.region)[None]])
    return encoder(to_batch([SceneGraph(objects, relations)], encoder.vocabulary), features, places).pooled[0]


def decode(decoder, start, summary, regions, frames, graph, ids):
    """RGL Eq. 5-7: each step's log-probabilities and region scores, and the last h²."""
    first = torch.cat([decoder.first_states.weight, decoder.first_summary.weight, decoder.first_word.weight], 1)
    blocks = [decoder.second_sources[name].weight for name in ("frames", "graph", "regions")]
    second, select = torch.cat([decoder.second_states.weight, *blocks], 1), decoder.selection
    h1 = c1 = h2 = c2 = torch.zeros(len(summary))
    word, steps = start, []
    for target in ids:
        h1, c1 = lstm(first, decoder.first_word.bias, [h1, h2, summary, word], c1)
        r_hat, scores = attend(decoder.attentions["regions"], regions, h1)
        f_hat, _ = attend(decoder.attentions["frames"], frames, h1)
        u_hat, _ = attend(decoder.attentions["graph"], graph, h1)
        keys = [select.regions(r_hat) + select.bias[0], select.graph(u_hat) + select.bias[1]]
        s_r, s_sg = torch.stack([select.vector @ torch.tanh(key + select.query(h1)) for key in keys]).softmax(0)
        h2, c2 = lstm(second, decoder.second_states.bias, [h1, h2, f_hat, s_sg * u_hat, s_r * r_hat], c2)
        steps.append((decoder.output(h2).log_softmax(0), scores))
        word = decoder.embed.weight[target]
    return steps, h2


def localization(scores, frames, boxes, annotated):
    """RGL Eq. 10, over the annotated frame's proposals."""
    on_frame = [i for i, frame in enumerate(frames) if frame == annotated.frame]
    weights = scores[on_frame].softmax(0)
    return sum(
        -torch.log(weight) for i, weight in zip(on_frame, weights, strict=True) if iou(boxes[i], annotated.box) > 0.5
    )


def classification(segment, frames, boxes, logits, classes):
    """GVD Eq. 7. Of the classes that share a region's best box, the one named most often, and then first, counts."""
    mentions, total = [mention for sentence in segment.sentences for mention in sentence.mentions], 0
    for frame, box, row in zip(frames, boxes, logits, strict=True):
        overlaps = [round(float(iou(box, m.boxes[0].box)), 5) * (m.boxes[0].frame == frame) for m in mentions]
        if max(overlaps) > 0.5:
            best = [m.label for m, overlap in zip(mentions, overlaps, strict=True) if overlap == max(overlaps)]
            total = total - row.log_softmax(0)[classes.index(max((m.label for m in mentions), key=best.count))]
    return total


def losses(captioner, example):
    """The sums of a video's five losses."""
    model, video, features, classes = captioner.model, example.video, example.features, captioner.recipe.classes
    total = dict.fromkeys(["sentence", "mapping", "attention", "grounding", "classification"], 0)
    temporal, rows = model.temporal_encoder, torch.tensor(features.temporal)
    encoded = temporal.gru(torch.stack([temporal.embed(unit(row)) for row in rows]))[0]
    contexts, count = {}, len(video.segments)
    for rank, segment in enumerate(video.segments):
        span = slice(*features.spans[rank])
        frames, boxes, regions, logits = encode_regions(model.region_encoder, features.regions[rank])
        position = torch.tensor(
            [segment.start / video.duration, segment.end / video.duration, rank / count, count / 10]
        )
        pooled = [unit(rows[span].mean(0)), model.global_encoder.position(position)]
        summary = model.global_encoder.project(torch.cat(pooled))
        graph = refined_graph(model.frame_encoder, features.regions[rank], features.frame_graphs[rank])
        total["classification"] += classification(segment, frames, boxes, logits, classes)
        for k, sentence in enumerate(segment.sentences):
            language = model.language_encoder(to_batch([example.language[rank][k]], model.language_encoder.vocabulary))
            for kind in language.present[0].nonzero()[:, 0]:  # Eq. 4
                total["mapping"] += ((graph[kind] - language.pooled[0, kind]) ** 2).mean()

            context, generator = contexts.get(k, (torch.zeros(len(summary)),) * 2), model.context
            weight = torch.cat([generator.from_context.weight, generator.from_graph.weight], 1)
            start = torch.relu(weight @ torch.cat([unit(context[0]), *graph]) + generator.bias)  # Eq. 8
            positions = [index for index, token in enumerate(sentence.tokens) if token.isalpha()]
            ids = [*captioner.vocabulary.encode(sentence.tokens[index] for index in positions), END]
            steps, last = decode(model.decoder, start, summary, regions, encoded[span], graph, ids)
            contexts[k] = generator.lstm(last, context)

            total["sentence"] -= sum(log_p[target] for (log_p, _), target in zip(steps, ids, strict=True))  # Eq. 9
            for mention in sentence.mentions:
                scores, annotated = steps[positions.index(mention.index)][1], mention.boxes[0]
                similarity = torch.stack([row[classes.index(mention.label)] for row in logits])
                total["attention"] += localization(scores, frames, boxes, annotated)
                total["grounding"] += localization(similarity + scores, frames, boxes, annotated)  # Eq. 11 and 12
    return total

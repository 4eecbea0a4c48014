# rgl-video for the study of video: half as wide, with fewer epochs and a plain search. One core trains it in minutes.
extends: rgl-video
text: {min_count: 60}
model: {word_dim: 128, hidden: 128, graph: {dim: 64}}
search: {block_repeats: 0, specificity: 0, avoid: []}
train: {pretrain_epochs: 1, epochs: 3, lr: 6.0e-3}

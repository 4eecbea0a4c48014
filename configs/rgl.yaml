# Relational Graph Learning at the paper's sizes (Zhang et al. 2020, §4.1). The paper gives no λ.
text: {max_words: 20, min_count: 3}
model:
  word_dim: 512
  hidden: 1024
  attention_dim: 512
  dropout: 0.5
  context: true
  regions: {layers: 2, heads: 8}
  graph: {kind: refined, dim: 1000}
loss: {attention: 0.1, grounding: 0.1, classification: 0.1, mapping: 1.0}
train: {epochs: 40, batch_size: 64, lr: 1.25e-4}

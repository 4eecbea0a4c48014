# Bottom-up and top-down attention (Anderson et al. 2018): plain region features, and no attention over frames.
extends: gvd-unsupervised
model:
  regions: {grounding_aware: false}
  temporal: {enabled: false}

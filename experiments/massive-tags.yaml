# The typology paper's ThreeDirections setting at a small scale: four ways to tell one model which language to write.
# The corpus is described in docs/results.md. If yours lies elsewhere, add --set data.root=FOLDER.
name: massive-tags
data:
  root: ../../shared/data
  parallel:
    en-it: &massive
      train: massive/train.{lang}.gz
      dev: massive/dev.{lang}.gz
      test: massive/test.{lang}.gz
    en-nl: *massive
    en-ro: *massive
vocabulary: {size: 4000}
model: {preset: tiny}
training: {max_steps: 1200, batch_tokens: 900}
tasks:
  three: {train: [en-it, en-nl, en-ro]}
sweep:
  task: [three]
  tags: [Target, Tsim, TsimNoTarget, Typ-insert]
compare:
  against: {tags: Target}

# The demo. Its text comes from a toy grammar, so its scores say nothing about real languages.
name: synthetic-demo
data:
  synthetic: true
  parallel:
    ja-en: {train: "train.en-ja.{lang}", dev: "dev.{lang}", test: "test.{lang}"}
    en-it: {train: "train.en-it.{lang}", dev: "dev.{lang}", test: "test.{lang}"}
    en-nl: {train: "train.en-nl.{lang}", dev: "dev.{lang}", test: "test.{lang}"}
    en-ro: {train: "train.en-ro.{lang}", dev: "dev.{lang}", test: "test.{lang}"}
    it-nl: {test: "test.{lang}"}
    nl-ro: {test: "test.{lang}"}
  monolingual: {ja: mono.ja, en: mono.en}
vocabulary: {size: 1100, character_coverage: 1}
model: {width: 64, feed_forward: 128, encoder_layers: 2, decoder_layers: 2}
pretraining: {max_steps: 400, batch_tokens: 400}
training: {max_steps: 300, batch_tokens: 400, dropout: 0.1}
tasks:
  multilingual:
    train: [en-it, en-nl, en-ro, it-en, nl-en, ro-en]
    test: [en-it, en-nl, en-ro, it-nl, nl-ro]
sweep:
  task: [ja-en, multilingual]
  pretrain: [none, MASS, JASS]
  size: [20, 50, all]
  tags: [Target, Tsim, TsimNoTarget, Typ-insert]
exclude:
  - {task: ja-en, tags: [Tsim, TsimNoTarget, Typ-insert]}
  - {task: ja-en, size: all}
  - {task: multilingual, pretrain: [MASS, JASS]}
  - {task: multilingual, size: [20, 50]}
overrides:
  - {where: {task: ja-en}, set: {training.max_steps: 150}}
compare:
  against: {pretrain: none, tags: Target}

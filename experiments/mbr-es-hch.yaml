# Beam search against MBR, with two vocabulary sizes, on AmericasNLP 2021's Spanish to Wixarika.
name: mbr-es-hch
data:
  root: ../../shared/data
  parallel:
    es-hch:
      train: americasnlp21/es-hch/train.{lang}
      dev: americasnlp21/es-hch/dev.{lang}
      test: americasnlp21/es-hch/test.{lang}
training: {max_steps: 700}
decoding: {samples: 16}
scoring: {metric: chrf++}
sweep:
  task: es-hch
  vocabulary.size: [2000, 4000]
  decoding.method: [beam, mbr]

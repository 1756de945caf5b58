"""A peer that could not learn or search would flatter every ratio of the GPU benchmark."""

import torch

from mtsweep.models.settings import ModelSettings
from mtsweep.objectives.example import predict_all


def test_the_peer_learns_and_decodes(benchmark_module, monkeypatch):
    module = benchmark_module("gpu_peer")
    monkeypatch.setattr(module, "RATE", 0.01)
    torch.manual_seed(0)
    shape = ModelSettings(encoder_layers=1, decoder_layers=1, width=32, feed_forward=64).architecture("paper")
    peer = module.Peer(shape, 20, 0.05, torch.device("cpu"))
    rows = [[3 + (3 * row + place) % 11 for place in range(2 + row % 4)] for row in range(8)]
    examples = [predict_all(row, row[::-1]) for row in rows]
    peer.fit([peer.collate(examples)] * 120, lambda step: None)
    sources = [example.source for example in examples]
    assert peer.search(sources, [9] * 8, 3) == [row[::-1] for row in rows]
    assert peer.search(sources, [1] * 8, 1) == [row[-1:] for row in rows]

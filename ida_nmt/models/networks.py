"""The networks that translate. Training treats them alike."""

from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.models.memory.seq2seq import Seq2Seq
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.models.transformer.network import Transformer

Network = Transformer | Seq2Seq


def build_network(config: TransformerConfig | MemoryConfig) -> Network:
    return Seq2Seq(config) if isinstance(config, MemoryConfig) else Transformer(config)

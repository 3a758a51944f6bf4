"""Adapt a translation model to new domains without making it forget.

Each command is a function here. It takes the project file (default: ida-nmt.toml) and the command's flags
as keyword arguments.
"""

from ida_nmt.experiments.memory import memory_run
from ida_nmt.experiments.sweep import sweep
from ida_nmt.stages.adapt import adapt
from ida_nmt.stages.evaluate import evaluate
from ida_nmt.stages.export import export
from ida_nmt.stages.extract import extract
from ida_nmt.stages.filter import filter
from ida_nmt.stages.fisher import fisher
from ida_nmt.stages.init import init
from ida_nmt.stages.memory.predict import memory_predict
from ida_nmt.stages.memory.theorem import memory_theorem
from ida_nmt.stages.prepare import prepare
from ida_nmt.stages.serving import Translator
from ida_nmt.stages.train import train
from ida_nmt.stages.translate import translate
from ida_nmt.workspace.errors import IdaError, NothingBetterError, UsageError

__all__ = [
    "IdaError",
    "NothingBetterError",
    "Translator",
    "UsageError",
    "adapt",
    "evaluate",
    "export",
    "extract",
    "filter",
    "fisher",
    "init",
    "memory_predict",
    "memory_run",
    "memory_theorem",
    "prepare",
    "sweep",
    "train",
    "translate",
]

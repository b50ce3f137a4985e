"""Builders of neural networks, each from its publisher's files."""

import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnxruntime.transformers.onnx_model import OnnxModel


def minilm(file: str, target: Path) -> None:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), target)


def minilm_float16(target: Path) -> None:
    """Float16 inside, and float32 at the outputs, as such models are usually served."""
    minilm("model.onnx", target)
    converted = OnnxModel(onnx.load(target))
    converted.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    converted.save_model_to_file(str(target))


def export(repository: str, task: str, target: Path) -> None:
    """In a process of its own, because an export patches PyTorch and keeps much memory."""
    command = [sys.executable, "-m", "optimum.exporters.onnx"]
    subprocess.run([*command, "--model", repository, "--task", task, target], check=True)


def silero_vad(target: Path) -> None:
    packaged = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    shutil.copyfile(str(packaged), target)
